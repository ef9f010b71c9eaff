import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """`data("kitti_raw")` is that data set's folder. Without it, the test is skipped."""

    def find(name):
        root = os.environ.get("POINTSIGHT_DATA")
        if not root or not (Path(root) / name).exists():
            pytest.skip(f"needs {name} in POINTSIGHT_DATA")
        return Path(root) / name

    return find


@pytest.fixture(scope="session")
def tiny_detector(tmp_path_factory):
    """The folder of an untrained RT-DETRv2, the default 2D detector's architecture, that reports every query."""
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    torch.manual_seed(0)
    folder, widths = tmp_path_factory.mktemp("detector"), [16, 16, 16]
    backbone = {"embedding_size": 16, "hidden_sizes": [16] * 4, "depths": [1] * 4, "out_indices": [2, 3, 4]}
    config = transformers.RTDetrV2Config(
        backbone_config=transformers.RTDetrResNetConfig(layer_type="basic", **backbone),
        id2label={0: "person", 1: "car"},
        encoder_in_channels=widths,
        decoder_in_channels=widths,
        encoder_hidden_dim=16,
        d_model=16,
        encoder_ffn_dim=16,
        decoder_ffn_dim=16,
        decoder_layers=2,
        num_queries=20,
        initializer_bias_prior_prob=0.9,
    )
    transformers.RTDetrV2ForObjectDetection(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "RTDetrImageProcessor", "size": {"height": 64, "width": 64}}'
    )
    return folder
