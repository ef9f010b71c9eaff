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


def test_a_gpu_that_runs_plain_operators_says_why(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    assert device.backend(GPU) == "torch"
    assert device.device_name(GPU) == "cuda:7 (Orin, plain PyTorch operators: Triton is not installed)"
