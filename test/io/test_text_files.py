"""Text formats with a word or two replaced: each is read, or our error names the file."""

import numpy as np
import pytest

from pointsight.errors import PointsightError
from pointsight.io.kitti_calibration import read_camera
from pointsight.io.kitti_labels import read_objects, read_tracks
from pointsight.io.off import read_off
from pointsight.io.sighting_files import read_sightings

CAR = "Car 0 0 -1.5 600 170 640 200 1.5 1.6 3.9 0.5 1.7 20 -1.5\n"
CALIBRATION = (
    "P2: 700 0 600 45 0 700 180 0 0 0 1 0\nR0_rect: 1 0 0 0 1 0 0 0 1\nTr_velo_to_cam: 0 -1 0 0 0 0 -1 0 1 0 0 0\n"
)
SAMPLES = {
    "mesh": (read_off, "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"),
    "objects": (read_objects, 2 * CAR),
    "tracks": (read_tracks, f"0 1 {CAR}1 1 {CAR}"),
    "calibration": (lambda path: read_camera(path).origin, CALIBRATION),
    "detections": (read_sightings, "000001.png 2 0.9 10 20 30 40\n"),
}
WORDS = ["", "0", "-1", "0.5", "1e308", "99999999999", "nan", "x", "1,5", "\n", "\0"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", SAMPLES)
def test_any_word_may_be_wrong(kind, tmp_path):
    (read, text), rng, path, refused = SAMPLES[kind], np.random.default_rng(0), tmp_path / "odd.txt", 0
    for _ in range(300):
        words = text.replace("\n", " \n ").split(" ")
        for at in rng.integers(len(words), size=rng.integers(1, 3)):
            words[at] = WORDS[rng.integers(len(WORDS))]
        path.write_text(" ".join(words))
        try:
            read(path)
        except PointsightError as error:
            assert "odd.txt" in str(error)
            refused += 1
    assert 0 < refused < 300
