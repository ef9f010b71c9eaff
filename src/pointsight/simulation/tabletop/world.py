"""Loose objects on a table, and a floating Panda-sized hand that tries to lift one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from pointsight.errors import needs_extra
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import Pose, make_pose
from pointsight.perception.tabletop.gripper import APPROACH, GRIPPERS
from pointsight.simulation.tabletop.items import Item

with needs_extra("Grasp physics", "grasps"):
    import mujoco

# The benchmark's fixed terms.
HAND = GRIPPERS["panda"]
FRICTION = 0.8
GRIP = 40.0  # N, each finger
LIFT = 0.10  # m

STEP = 0.004  # s
PUSH = 60.0  # N, the most that the arm gives along each axis
ARM_SPEED, FINGER_SPEED, LIFT_SPEED = 0.2, 0.1, 0.3  # m/s
HOLD = 0.2  # s at the top
BLOCKED = 0.01  # m short of its goal, at which an arm would stop
HAND_JOINTS = 5  # three slides and two fingers, which come first in the state


class Outcome(NamedTuple):
    lifted: int | None  # the item that the hand still holds
    clean: bool  # the approach touched nothing


class World:
    def __init__(self, items: Sequence[Item], poses: Floats) -> None:
        self.model = mujoco.MjModel.from_xml_string(_describe(items))
        self.data, self._rest = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self._first = self.model.nbody - len(items)  # the items' bodies follow the table, the hand and the fingers
        for index, pose in enumerate(poses):
            self.place(index, pose)

    @property
    def poses(self) -> Floats:
        """(K, 4, 4), each item's."""
        rows = self.data.qpos[HAND_JOINTS:].reshape(-1, 7)
        return np.array([make_pose(Rotation.from_quat(np.roll(row[3:], -1)).as_matrix(), row[:3]) for row in rows])

    def place(self, index: int, pose: Pose) -> None:
        self.data.qpos[HAND_JOINTS:].reshape(-1, 7)[index] = [*pose[:3, 3], *_quaternion(pose)]

    def collides(self, index: int) -> bool:
        """Whether an item touches anything where it is."""
        return bool((self._collide() == self._first + index).any())

    def settle(self) -> None:
        """Let the items come to rest, with drag at first so that none rolls far. `rewind` returns here."""
        free = slice(HAND_JOINTS, None)
        self.model.dof_damping[free] = self.model.dof_M0[free] * 12  # per second
        for _ in range(15):
            self._run(0.1)
            if np.abs(self.data.qvel[free].reshape(-1, 6) * (1, 1, 1, 0.03, 0.03, 0.03)).max() < 0.003:  # m/s
                break
        self.model.dof_damping[free] = 0
        self._run(0.1)
        mujoco.mj_copyData(self._rest, self.model, self.data)

    def rewind(self) -> None:
        mujoco.mj_copyData(self.data, self.model, self._rest)

    def attempt(self, grasp: Pose, opening: float) -> Outcome:
        """Approach along the grasp's z with the fingers `opening` apart, close, lift, and see what is held."""
        self.data.mocap_pos[0], self.data.mocap_quat[0] = grasp[:3, 3], _quaternion(grasp)
        self.data.qpos[3:HAND_JOINTS] = min(opening, HAND.opening) / 2
        start = self._skip_free_air()
        if start is None or not self._approach(start):
            return Outcome(None, clean=False)
        heights = self.data.xipos[self._first :, 2].copy()
        self._close()
        self._lift(up=grasp[2, :3])
        risen = self.data.xipos[self._first :, 2] - heights > LIFT / 2
        held = [index for index in self._pinched() if risen[index] and 0 not in self._touching(self._first + index)]
        return Outcome(held[0] if held else None, clean=start == 0)

    def _skip_free_air(self) -> float | None:
        """Put the hand at the last place on its approach that is free, and say how far is left. None if none is."""
        free = None
        for left in np.linspace(APPROACH, 0, 11):
            self.data.qpos[2] = -left
            bodies = self._collide()
            if ((bodies > 0) & (bodies < self._first)).any():
                break
            free = float(left)
        self.data.qpos[2] = -(free or 0)
        return free

    def _approach(self, distance: float) -> bool:
        for _ in range(round(distance / ARM_SPEED / 0.02) + 4 * (distance > 0)):
            self.data.ctrl[:3] = np.clip(-self.data.qpos[:3] * 35, -ARM_SPEED, ARM_SPEED)
            self._run(0.02)
        self.data.ctrl[:3] = 0
        return bool(np.linalg.norm(self.data.qpos[:3]) < BLOCKED)

    def _close(self) -> None:
        self.data.ctrl[3:] = -GRIP
        for _ in range(20):
            self._run(0.04)
            if abs(self.data.qvel[3]) < FINGER_SPEED / 20:
                break

    def _lift(self, up: Floats) -> None:
        """Stops early once the fingers have met, with nothing between them."""
        goal = self.data.qpos[:3] + up * LIFT
        for tick in range(round((LIFT / LIFT_SPEED + 0.1 + HOLD) / 0.02)):
            if self.data.qpos[3] < 1e-4:
                break
            way = (goal - self.data.qpos[:3]) * 25
            self.data.ctrl[:3] = way / max(1.0, np.linalg.norm(way) / (LIFT_SPEED * min(1, (tick + 1) / 4)))
            self._run(0.02)

    def _pinched(self) -> list[int]:
        both = self._touching(self._first - 2) & self._touching(self._first - 1)
        return sorted(body - self._first for body in both if body >= self._first)

    def _touching(self, body: int) -> set[int]:
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        return set(pairs[(pairs == body).any(1)].ravel().tolist())

    def _collide(self) -> Ints:
        """(C, 2), the bodies of each contact, with no time passing."""
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return self.model.geom_bodyid[self.data.contact.geom]

    def _run(self, seconds: float) -> None:
        mujoco.mj_step(self.model, self.data, nstep=round(seconds / STEP))


def _quaternion(pose: Pose) -> Floats:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, pose[:3, :3].ravel())
    return quaternion


def _text(values: ArrayLike) -> str:
    return " ".join(f"{value:.5f}" for value in np.ravel(values).tolist())


def _describe(items: Sequence[Item]) -> str:
    """The arm is three slides with a bounded force. The fingers are geared together, as the Panda's are.

    Contacts are stiff, so that 40 N sinks well under a millimetre into a light object, and have no torsional friction.
    """
    left, right, palm = (
        f'<geom type="box" pos="{_text(centre)}" size="{_text(size / 2)}" mass="0.2" contype="0"/>'
        for centre, size in HAND.boxes(0)
    )
    slides = "".join(
        f'<joint name="{name}" type="slide" axis="{_text(axis)}" armature="4"/>'
        for name, axis in zip("xyz", np.eye(3), strict=True)
    )
    finger = f'type="slide" range="0 {HAND.opening / 2}" armature="2" damping="{GRIP / FINGER_SPEED}"'
    meshes, bodies = "", ""
    for index, item in enumerate(items):
        meshes += "".join(f'<mesh name="{index}_{k}" vertex="{_text(part)}"/>' for k, part in enumerate(item.parts))
        geoms = "".join(
            f'<geom type="mesh" mesh="{index}_{k}" density="{item.density}"/>' for k in range(len(item.parts))
        )
        bodies += f'<body pos="{index} 0 1"><freejoint/>{geoms}</body>'
    return f"""
    <mujoco>
      <size memory="8M"/>
      <option timestep="{STEP}" integrator="implicitfast" cone="elliptic" tolerance="1e-5" iterations="30"
              ccd_tolerance="1e-5" sleep_tolerance="0.002">
        <flag multiccd="enable" sleep="enable"/>
      </option>
      <default>
        <geom friction="{FRICTION} 0 0" solref="{2 * STEP} 1" solimp="0.98 0.998 0.0005"/>
        <velocity kv="800" forcerange="{-PUSH} {PUSH}"/>
      </default>
      <asset>{meshes}</asset>
      <worldbody>
        <geom type="plane" size="0 0 1"/>
        <body mocap="true" pos="0 0 5">
          <body gravcomp="1">{slides}{palm}
            <body gravcomp="1"><joint name="left" axis="0 -1 0" {finger}/>{left}</body>
            <body gravcomp="1"><joint name="right" axis="0 1 0" {finger}/>{right}</body>
          </body>
        </body>
        {bodies}
      </worldbody>
      <equality><joint joint1="left" joint2="right" solref="{2 * STEP} 1" solimp="0.99 0.99 0.001"/></equality>
      <actuator>
        <velocity joint="x"/><velocity joint="y"/><velocity joint="z"/><motor joint="left"/><motor joint="right"/>
      </actuator>
    </mujoco>"""
