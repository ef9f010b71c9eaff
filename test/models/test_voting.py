import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from pointsight.errors import PointsightError
from pointsight.geometry.pose import wrap_angle
from pointsight.models.boxnet import correct, correction_to
from pointsight.models.features import FEATURES, relative_intensity
from pointsight.models.voting import VotingNetwork, VotingSettings
from pointsight.models.weights import SHIPPED, load_weights, save_weights
from pointsight.ops.sparse.engines import make_grid
from pointsight.ops.threads import use_threads
from pointsight.ops.voxels import voxelise

SMALL = VotingSettings(widths=(8, 12, 20), depths=(1, 1, 0), features=10, box_width=8, labels=("a", "b"), boxes=("b",))


@pytest.fixture
def sweep():
    torch.manual_seed(0)
    keys = voxelise(np.random.default_rng(0).normal(0, (2, 2, 0.4), (6000, 3)), 0.2).keys
    return torch.randn(len(keys), FEATURES), keys


@pytest.fixture
def network(sweep):
    """With running statistics that are not the identity."""
    network = VotingNetwork(SMALL)
    for _ in range(30):
        network(sweep[0], make_grid(sweep[1], "native"))
    return network.eval()


@torch.no_grad()
def infer(network, sweep, engine="native"):
    return network(sweep[0], make_grid(sweep[1], engine))


def test_fused_inference_equals_the_separate_layers(network, sweep):
    separate = network(sweep[0], make_grid(sweep[1], "native"))
    torch.testing.assert_close(infer(network, sweep), separate, atol=1e-4, rtol=1e-4)


def test_spconv_runs_the_shipped_weights_alike(sweep):
    pytest.importorskip("spconv")
    use_threads(2)  # the engine must drop to one by itself
    network = load_weights("street", VotingNetwork)
    torch.testing.assert_close(infer(network, sweep, "spconv"), infer(network, sweep), atol=2e-3, rtol=1e-3)


def test_loading_a_state_replaces_the_folded_weights(network, sweep):
    other = VotingNetwork(SMALL).eval()
    assert not torch.equal(infer(other, sweep).labels, infer(network, sweep).labels)
    other.load_state_dict(network.state_dict())
    assert torch.equal(infer(other, sweep).labels, infer(network, sweep).labels)


def test_weights_keep_their_settings_and_answers(network, sweep, tmp_path):
    save_weights(network, tmp_path / "w.safetensors")
    loaded = load_weights(tmp_path / "w.safetensors", VotingNetwork)
    assert loaded.settings == SMALL
    torch.testing.assert_close(infer(loaded, sweep), infer(network, sweep), atol=0.02, rtol=0.01)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (None, "not written by pointsight"),
        ({"kind": "voting", "format": "99"}, "upgrade pointsight"),
        ({"kind": "flownet3d", "format": "1"}, "holds a flownet3d"),
        ({"kind": "voting", "format": "1", "settings": "{}"}, "does not fit"),
    ],
)
def test_foreign_weights_are_refused(tmp_path, metadata, cause):
    save_file({"x": torch.zeros(1)}, tmp_path / "w.safetensors", metadata)
    with pytest.raises(PointsightError, match=cause):
        load_weights(tmp_path / "w.safetensors", VotingNetwork)


def test_missing_and_cut_off_weights_are_named(tmp_path):
    with pytest.raises(PointsightError, match=r"'stret' are neither.*street"):
        load_weights("stret", VotingNetwork)
    (tmp_path / "cut.safetensors").write_bytes((SHIPPED / "street.safetensors").read_bytes()[:100_000])
    with pytest.raises(PointsightError, match=r"cut\.safetensors is not a readable"):
        load_weights(tmp_path / "cut.safetensors", VotingNetwork)


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.safetensors")), ids=lambda path: path.stem)
def test_shipped_weights_are_small_and_have_a_card(path):
    assert path.stat().st_size <= 8e6 and path.with_suffix(".md").is_file()


@given(st.integers(0, 2**31))
def test_a_correction_reaches_the_wanted_box(seed):
    rng = np.random.default_rng(seed)
    rows, wanted = (
        np.hstack([rng.normal(0, 9, (5, 3)), rng.uniform(1, 5, (5, 3)), rng.normal(0, 3, (5, 1))]) for _ in "ab"
    )
    difference = correct(rows, correction_to(rows, wanted)) - wanted
    np.testing.assert_allclose(np.column_stack([difference[:, :6], wrap_angle(difference[:, 6], np.pi)]), 0, atol=1e-9)


@given(st.integers(0, 2**31), st.sampled_from([1e-3, 255, 3300, 65535]))
def test_intensity_means_the_same_on_any_scale(seed, scale):
    intensity = np.random.default_rng(seed).random(500, np.float32).round(1)
    np.testing.assert_allclose(
        relative_intensity(intensity * scale, 500), relative_intensity(intensity, 500), atol=1e-6
    )


@pytest.mark.parametrize("value", [0, 7, np.nan, -1])
def test_constant_intensity_counts_as_none(value):
    assert np.isnan(relative_intensity(np.full(9, value, np.float32), 9)).all()
