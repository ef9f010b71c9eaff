import sys

import pytest
import torch

from pointsight.ops import device

GPU = torch.device("cuda", 7)


@pytest.fixture(autouse=True)
def _an_orin(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Orin")
    yield
    device._backend.cache_clear()
    device._hindrance.cache_clear()


@pytest.mark.parametrize(("switch", "reason"), [("", "POINTSIGHT_TRITON=1"), ("1", "Triton is not installed")])
def test_a_gpu_that_runs_plain_operators_says_why(monkeypatch, switch, reason):
    monkeypatch.setenv("POINTSIGHT_TRITON", switch)
    monkeypatch.setitem(sys.modules, "triton", None)
    assert device.backend(GPU) == "torch"
    assert device.device_name(GPU).startswith("cuda:7 (Orin, plain PyTorch operators: ")
    assert reason in device.device_name(GPU)
