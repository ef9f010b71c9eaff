"""2D detections, with the camera that made them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pointsight.geometry.arrays import Floats
from pointsight.geometry.camera import Camera

Found = tuple[Floats, NDArray[np.str_], Floats]  # what a detector gives: the rectangles, names and scores below


@dataclass(frozen=True)
class Sightings:
    camera: Camera  # placed as it was when the image was taken, in the frame of the cloud at its own stamp
    rectangles: Floats  # (N, 4) left, top, right, bottom, in pixels
    name: NDArray[np.str_]  # (N,) the detector's class
    score: Floats  # (N,) 0–1
    delay: float = 0.0  # seconds from the cloud's stamp to the image's, where `camera` does not allow for them yet

    def __len__(self) -> int:
        return len(self.rectangles)
