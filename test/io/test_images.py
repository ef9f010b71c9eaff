import struct
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from pointsight.errors import PointsightError
from pointsight.io.messages.images import decode_depth, decode_image, encode_depth, is_depth
from pointsight.io.messages.types import COMPRESSED_IMAGE, IMAGE, build, deserialize, header, serialize

RNG = np.random.default_rng(0)
MILLIMETRES = (RNG.integers(300, 9000, (12, 16)) * (RNG.random((12, 16)) > 0.3)).astype("u2")
METRES = np.where(MILLIMETRES > 0, MILLIMETRES / 1000, np.nan).astype("f4")
A, B = 10100.0, -1009.0  # compressedDepth's defaults
INVERSE = np.nan_to_num(A / METRES + B).astype("u2")


def raw(pixels, encoding, order="<", padding=0):
    rows = pixels.astype(pixels.dtype.newbyteorder(order)).reshape(len(pixels), -1).view("u1")
    data = np.pad(rows, ((0, 0), (0, padding)), constant_values=7)
    shape = {"height": len(pixels), "width": pixels.shape[1], "step": data.shape[1], "is_bigendian": order == ">"}
    return build(IMAGE, encoding=encoding, data=data.ravel(), **shape)


def compressed(form, body):
    prefix = struct.pack("<iff", 0, A, B) if "compressedDepth" in form else b""
    return build(COMPRESSED_IMAGE, format=form, data=np.frombuffer(prefix + body, "u1"))


def saved(pixels, kind="PNG"):
    Image.fromarray(pixels).save(file := BytesIO(), kind)
    return file.getvalue()


def rvl(pixels):
    values, numbers, last = pixels.ravel().tolist(), [], 0
    while values:
        zeros = next((i for i, value in enumerate(values) if value), len(values))
        end = [*values, 0].index(0, zeros)
        numbers += [zeros, end - zeros]
        for value in values[zeros:end]:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
        values = values[end:]
    digits = ""
    for number in numbers:
        *low, top = (int(digit) for digit in reversed(f"{number:o}"))
        digits += "".join(f"{digit + 8:x}" for digit in low) + str(top)
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<{len(words) + 2}I", *pixels.shape[::-1], *words)


EXACT = {
    "16UC1": encode_depth(header(0, ""), MILLIMETRES),
    "mono16, big-endian and padded": raw(MILLIMETRES, "mono16", ">", 3),
    "32FC1": raw(METRES, "32FC1"),
    "32FC1, big-endian, with zeros": raw(np.nan_to_num(METRES), "32FC1", ">", 5),
    "32FC1 with infinities": raw(np.where(MILLIMETRES, METRES, np.inf).astype("f4"), "32FC1"),
    "png": compressed("png", saved(MILLIMETRES)),
    "image_transport's png": compressed("16UC1; png compressed ", saved(MILLIMETRES)),
    "tiff": compressed("32FC1; tiff compressed", saved(METRES, "TIFF")),
    "compressedDepth": compressed("16UC1; compressedDepth", saved(MILLIMETRES)),
    "compressedDepth png": encode_depth(header(0, ""), MILLIMETRES, compress=True),
    "compressedDepth rvl": compressed("16UC1; compressedDepth rvl", rvl(MILLIMETRES)),
}


@pytest.mark.parametrize("name", EXACT)
def test_every_encoding_gives_the_same_depth(name):
    message = deserialize(serialize(EXACT[name]), EXACT[name].__msgtype__)
    assert is_depth(message)
    np.testing.assert_array_equal(decode_depth(message), METRES, strict=True)


@pytest.mark.parametrize(("method", "pack"), [("png", saved), ("rvl", rvl)])
def test_inverse_depth_is_right_to_its_precision(method, pack):
    depth = decode_depth(compressed(f"32FC1; compressedDepth {method}", pack(INVERSE)))
    assert (np.isnan(depth) == np.isnan(METRES)).all()
    assert np.nanmax(np.abs(depth - METRES) / METRES**2) < 1.01 / A


@given(arrays("u2", array_shapes(min_dims=2, max_dims=2, max_side=9), fill=st.just(0)))
def test_rvl_is_lossless(pixels):
    depth = decode_depth(compressed("16UC1; compressedDepth rvl", rvl(pixels)))
    np.testing.assert_array_equal(np.nan_to_num(depth * 1000.0).round(), pixels)


@given(st.sampled_from(sorted(EXACT)), st.integers(0, 2**32))
def test_damaged_depth_gives_an_image_or_our_error(name, seed):
    rng, data = np.random.default_rng(seed), EXACT[name].data.copy()
    data[rng.integers(len(data), size=3)] = rng.integers(256, size=3)
    try:
        depth = decode_depth(replace(EXACT[name], data=data[: rng.choice([len(data), rng.integers(len(data))])]))
    except PointsightError:
        return
    assert depth.dtype == np.float32 and not (depth <= 0).any()


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            compressed("16UC1; jpeg compressed mono8", saved(MILLIMETRES.astype("u1"), "JPEG")),
            "JPEG has left it 8 bits",
        ),
        (compressed("32FC1; png compressed", saved(MILLIMETRES.astype("u1"))), "8 bits"),
        (compressed("16UC1; zstd compressed", b"abcdef"), "not PNG"),
        (compressed("16UC1; compressedDepth rvl", rvl(MILLIMETRES)[:-8]), "does not fill 16 × 12"),
        (compressed("16UC1; compressedDepth rvl", struct.pack("<3I", 2**31, 2**31, 0)), "past the limit"),
        (replace(EXACT["16UC1"], height=13), "cut short"),
        (replace(EXACT["16UC1"], width=0), "empty"),
        (replace(EXACT["16UC1"], encoding="rgb8"), "'rgb8', and depth is one of"),
    ],
)
def test_bad_depth_is_named(message, cause):
    with pytest.raises(PointsightError, match=cause):
        decode_depth(message)


def test_every_colour_encoding_gives_the_same_picture():
    rgb = RNG.integers(60, 200, (6, 4, 3), "u1").repeat(2, axis=1)
    y, u, v = np.moveaxis(np.asarray(Image.fromarray(rgb).convert("YCbCr")), 2, 0)
    chroma = np.where(np.arange(8) % 2, v, u)
    for message in (
        raw(rgb, "rgb8", padding=1),
        raw(rgb[..., ::-1], "bgr8"),
        raw(np.dstack([rgb[..., ::-1], y]), "bgra8"),
        raw(np.dstack([chroma, y]), "yuv422"),
        raw(np.dstack([y, chroma]), "yuv422_yuy2"),
        compressed("rgb8; png compressed bgr8", saved(rgb)),
    ):
        assert not is_depth(message)
        np.testing.assert_allclose(decode_image(message).astype(int), rgb, atol=3)
    assert (decode_image(raw(y, "mono8")) == y[..., None]).all()
    assert decode_image(raw(MILLIMETRES, "mono16")).max() >= 254
    with pytest.raises(PointsightError, match=r"bayer_rggb8.*image_proc"):
        decode_image(raw(y, "bayer_rggb8"))
