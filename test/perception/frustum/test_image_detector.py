import numpy as np
import pytest
from PIL import Image
from safetensors.torch import load_file, save_file

from pointsight.errors import PointsightError

pytest.importorskip("transformers")
from pointsight.perception.frustum.detector import ImageDetector


def test_a_folder_gives_named_boxes_in_the_images_pixels(tiny_detector):
    rectangles, names, scores = ImageDetector(str(tiny_detector))(np.zeros((300, 900, 3), np.uint8))
    assert len(rectangles) == len(names) == len(scores) > 0
    assert set(names) <= {"car", "person"}
    across, down = (rectangles[:, :2] + rectangles[:, 2:]).T / 2
    assert 0 < down.max() < 300 < across.max() < 900


def test_a_model_with_weights_missing_is_refused(tiny_detector, tmp_path):
    for path in tiny_detector.glob("*.json"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    with pytest.raises(PointsightError, match="cannot load the 2D detector"):
        ImageDetector(str(tmp_path))
    tensors = load_file(tiny_detector / "model.safetensors")
    save_file(
        {name: value for name, value in tensors.items() if "backbone" not in name}, tmp_path / "model.safetensors"
    )
    with pytest.raises(PointsightError, match="no weights for"):
        ImageDetector(str(tmp_path))


def test_detr_finds_the_van_and_the_cyclist_without_timm(data):
    rgb = np.asarray(Image.open(min(data("kitti_raw").glob("*/*/image_02/data/*"))))
    rectangles, names, scores = ImageDetector("facebook/detr-resnet-50")(rgb)
    for wanted, (x, y) in ((("car", "truck"), (370, 230)), (("bicycle",), (825, 320))):
        left, top, right, bottom = rectangles[np.isin(names, wanted) & (scores > 0.5)].T
        assert ((left < x) & (x < right) & (top < y) & (y < bottom)).any()
