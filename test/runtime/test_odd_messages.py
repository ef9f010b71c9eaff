"""Messages that are well formed, but whose fields hold anything: each gives a frame, or our error."""

import math
import struct
import zlib
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose, pinhole
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.cameras import decode_camera_info, encode_camera_info
from pointsight.io.messages.detections import encode_sightings
from pointsight.io.messages.images import decode_depth, decode_image, encode_depth
from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.poses import Transform, encode_tf
from pointsight.io.messages.types import COMPRESSED_IMAGE, IMAGE, build, deserialize, header, serialize
from pointsight.io.recording import open_recording
from pointsight.runtime.decoder import Decoder
from pointsight.runtime.feed import frames
from pointsight.runtime.inbox import Inbox
from pointsight.runtime.settings import Settings

RNG, OWN = np.random.default_rng(0), header(10**9, "optical")
DEPTH = RNG.integers(900, 1000, (24, 32))
CLOUD = Cloud(RNG.uniform((5, -2, -1), (8, 2, 1), (200, 3)), RNG.random(200), RNG.random(200) / 10, rows=4)
INFO = encode_camera_info(OWN, pinhole(32, 24, 30.0))
BENT = replace(INFO, d=np.array([-0.2, 0.05, 0.001, 0.001, 0]))
SEEN = {
    "detections_2d": encode_sightings(OWN, np.array([(8.0, 6, 24, 18), (2, 2, 9, 20)]), ["car", "cup"], [0.9, 0.8]),
    "camera_info": BENT,
}
SCENES = {
    "depth": {"depth": encode_depth(OWN, DEPTH), "depth_info": INFO},
    "raw compressed depth": {"depth": encode_depth(OWN, DEPTH, compress=True), "depth_info": BENT},
    "lidar and detections": {
        "tf": encode_tf([Transform(0, "lidar", "optical", optical_pose((0, 0, 0), 0))]),
        "points": encode_cloud(header(10**9, "lidar"), CLOUD),
        **SEEN,
    },
}
ODD = {
    bool: [False, True],
    int: [0, 1, 2, 3, 7, 255, 65535, 2**31 - 1, 2**32 - 1],
    float: [0.0, -1.0, 1e-30, 1e9, -1e300, math.nan, math.inf],
    str: ["", "/", "x", "X", "_", "32FC1", "32FC1; compressedDepth rvl", "equidistant", "yuv422", "mono16", "é" * 999],
}


def spoil(value, rng):
    """The same message, list or array, but for one field or element."""
    if is_dataclass(value):
        name = rng.choice([field.name for field in fields(value) if field.name.islower() and field.name[0] != "_"])
        return replace(value, **{name: spoil(getattr(value, name), rng)})
    if not isinstance(value, list | np.ndarray):
        options = ODD[type(value)]
        return options[rng.integers(len(options))]
    if not len(value) or rng.random() < 0.2:
        return value[: rng.integers(len(value) + 1)]
    value, at = value.copy(), rng.integers(len(value))
    if isinstance(value, list):
        value[at] = spoil(value[at], rng)
    else:
        value[at] = spoil(0.0, rng) if value.dtype.kind == "f" else rng.integers(256)
    return value


def spoiled(message, rng):
    """As it would arrive."""
    while True:
        odd = spoil(message, rng)
        with suppress(Exception):  # the value does not fit its field's type
            return deserialize(bytes(serialize(odd)), message.__msgtype__)


def odd_frames(scene, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        messages = dict(SCENES[scene])
        for role in rng.choice(list(messages), rng.integers(1, 4)):
            messages[role] = spoiled(messages[role], rng)
        settings, tf = Settings(stages="frustum" if "tf" in messages else "indoor"), messages.pop("tf", None)
        inbox = Inbox(settings, {role: f"/{role}" for role in messages})
        if tf:
            inbox.add_tf(lambda tf=tf: tf, static=True)
        for role, message in reversed(messages.items()):
            inbox.add(role, lambda message=message: message, 0)
        with suppress(PointsightError):
            yield Decoder(settings)(inbox.take(math.inf))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("scene", SCENES)
def test_any_field_may_hold_anything(scene):
    found = list(odd_frames(scene, 400))
    assert 40 < len(found) < 360
    assert all(len(frame.cloud) % frame.cloud.rows == 0 for frame in found)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("kind", ["rgb8", "yuv422", "mono16", "PNG", "JPEG", "TIFF"])
def test_any_colour_image_is_decoded_or_refused(kind):
    pixels, rng, decoded = RNG.integers(256, size=(6, 8, 3), dtype="u1"), np.random.default_rng(0), 0
    message = build(IMAGE, encoding=kind, width=8, height=6, step=24, data=pixels.ravel())
    if kind.isupper():
        Image.fromarray(pixels).save(file := BytesIO(), kind)
        message = build(COMPRESSED_IMAGE, format=kind, data=np.frombuffer(file.getvalue(), "u1"))
    for _ in range(200):
        with suppress(PointsightError):
            image = decode_image(spoiled(message, rng))
            assert image.dtype == np.uint8 and image.shape[2] == 3 and image.size
            decoded += 1
    assert 0 < decoded < 200


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"binning_x": 64}, "empty"),
        ({"width": 2**31, "height": 2**31}, "past the limit"),
        ({"k": np.ones(9)}, "calibrate the camera"),
    ],
)
def test_a_camera_info_that_describes_no_camera_is_refused(change, cause):
    with pytest.raises(PointsightError, match=cause):
        decode_camera_info(replace(INFO, **change), np.eye(4))


@pytest.mark.parametrize(("decode", "side"), [(decode_depth, 4000), (decode_image, 8000), (decode_image, 60_000)])
def test_too_large_an_image_is_refused_from_its_header(decode, side):
    Image.fromarray(np.ones((1, 1), "u2")).save(file := BytesIO(), "PNG")
    png = bytearray(file.getvalue())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    packed = build(COMPRESSED_IMAGE, format="png", data=np.frombuffer(png, "u1"))
    for message in (packed, build(IMAGE, encoding="mono16", width=side, height=side)):
        with pytest.raises(PointsightError, match="limit of"):
            decode(message)


@pytest.mark.parametrize("frame_id", ["", "/lidar"])
def test_a_sensor_with_no_frame_or_on_another_clock_loses_no_cloud(tmp_path, frame_id):
    stamps = [5 * 10**9, 51 * 10**8, 0, 2 * 10**18]
    with BagWriter(tmp_path / "bag") as bag:
        bag.write("/tf_static", 10**18, encode_tf([Transform(0, "base_link", "lidar", np.eye(4))]), latched=True)
        for number, stamp in enumerate(stamps):
            bag.write("/points", 10**18 + number * 10**8, encode_cloud(header(stamp, frame_id), CLOUD))
    with open_recording(bag.path) as recording:
        found = list(frames(recording, Settings()))
    assert [frame.stamp for frame in found] == stamps
    assert all((frame.up is not None) == bool(frame_id) for frame in found)
