"""A parallel gripper as three boxes. In a grasp's frame +z is the approach and y the closing axis."""

from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats

APPROACH = 0.10  # m that the open hand travels along +z before it closes


class Gripper(NamedTuple):
    """In metres. The origin lies midway between the pads, as `panda_hand_tcp` does."""

    opening: float  # at most, between the pads
    finger_length: float  # z, from the palm to the tips
    finger_width: float  # x
    finger_thickness: float  # y
    palm_width: float  # x
    palm_span: float  # y
    palm_depth: float  # z
    tip: float  # z of the fingertips

    def boxes(self, opening: float) -> Floats:
        """(3, 2, 3): the centre and size of each finger, then of the palm."""
        side, middle = (opening + self.finger_thickness) / 2, self.tip - self.finger_length / 2
        finger = (self.finger_width, self.finger_thickness, self.finger_length)
        palm = (self.palm_width, self.palm_span, self.palm_depth)
        back = self.tip - self.finger_length - self.palm_depth / 2
        return np.array([((0, -side, middle), finger), ((0, side, middle), finger), ((0, 0, back), palm)])


GRIPPERS = {
    "panda": Gripper(0.08, 0.05, 0.02, 0.012, 0.063, 0.204, 0.066, tip=0.009),
    # The palm stands for the open linkage too, and the fingers for what reaches past it.
    "robotiq_2f85": Gripper(0.085, 0.05, 0.027, 0.016, 0.075, 0.15, 0.11, tip=0.019),
}
