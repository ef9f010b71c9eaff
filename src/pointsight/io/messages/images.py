"""sensor_msgs' Image and CompressedImage, as depth or as colour."""

import struct
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.extent import MAX_PIXELS, MAX_POINTS, check_pixels
from pointsight.io.messages.types import COMPRESSED_IMAGE, IMAGE, Msg, build
from pointsight.io.text import reading

DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}  # millimetres and metres, as REP 118 has them
COLOUR_TYPES = {  # a channel's type, the channels in a pixel, and which of them are red, green and blue
    **dict.fromkeys(["mono8", "8UC1"], ("u1", 1, [0, 0, 0])),
    **dict.fromkeys(["mono16", "16UC1"], ("u2", 1, [0, 0, 0])),
    "rgb8": ("u1", 3, [0, 1, 2]),
    "bgr8": ("u1", 3, [2, 1, 0]),
    "8UC3": ("u1", 3, [2, 1, 0]),
    "rgba8": ("u1", 4, [0, 1, 2]),
    "bgra8": ("u1", 4, [2, 1, 0]),
    "8UC4": ("u1", 4, [2, 1, 0]),
}
YUV_ORDERS = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth's: an enum, and A and B of depth = A / (value − B)
GREY_16_BIT_PNG = b"\x10\x00"  # at byte 24 of the file


def is_depth(msg: Msg) -> bool:
    """Whether it is encoded as depth is. So are some infrared images."""
    if not hasattr(msg, "format"):
        return msg.encoding in DEPTH_TYPES
    named = "compressedDepth" in msg.format or msg.format.partition(";")[0].strip() in DEPTH_TYPES
    return named or (bytes(msg.data[1:4]) == b"PNG" and bytes(msg.data[24:26]) == GREY_16_BIT_PNG)


def decode_depth(msg: Msg) -> Floats:
    """(height, width) float32 metres along the optical z, with NaN where there is none."""
    if hasattr(msg, "format"):
        pixels = _decompress_depth(msg)
    elif msg.encoding in DEPTH_TYPES:
        pixels = _view_pixels(msg, DEPTH_TYPES[msg.encoding], 1, MAX_POINTS)[..., 0]
    else:
        raise PointsightError(f"the image is {msg.encoding!r}, and depth is one of {', '.join(DEPTH_TYPES)}")
    if pixels.dtype.kind != "f":
        return _METRES.take(pixels, mode="clip")
    return np.where((pixels > 0) & (pixels < np.inf), pixels, np.nan).astype(np.float32, copy=False)


def encode_depth(header: Msg, millimetres: Ints, *, compress: bool = False) -> Msg:
    """As 16UC1, or as its compressedDepth PNG."""
    pixels = np.ascontiguousarray(millimetres, "<u2")
    if not compress:
        shape = {"height": pixels.shape[0], "width": pixels.shape[1], "step": 2 * pixels.shape[1]}
        return build(IMAGE, header=header, encoding="16UC1", data=pixels.ravel().view(np.uint8), **shape)
    Image.fromarray(pixels).save(png := BytesIO(), "PNG")
    data = np.frombuffer(DEPTH_HEADER.pack(0, 0, 0) + png.getvalue(), np.uint8)
    return build(COMPRESSED_IMAGE, header=header, format="16UC1; compressedDepth png", data=data)


def decode_image(msg: Msg) -> NDArray[np.uint8]:
    """(height, width, 3) red, green and blue."""
    if hasattr(msg, "format"):
        with reading(f"the {msg.format!r} image"):
            image = _open(msg.data, MAX_PIXELS)
            pixels = np.asarray(image.convert("RGB")) if image.mode[0] != "I" else np.dstack([np.asarray(image)] * 3)
    elif msg.encoding in COLOUR_TYPES:
        kind, channels, order = COLOUR_TYPES[msg.encoding]
        pixels = _view_pixels(msg, kind, channels, MAX_PIXELS).take(order, axis=2)
    elif msg.encoding in YUV_ORDERS:
        pixels = _from_yuv(_view_pixels(msg, "u1", 2, MAX_PIXELS), YUV_ORDERS[msg.encoding])
    else:
        known = ", ".join([*COLOUR_TYPES, *YUV_ORDERS])
        raise PointsightError(f"the image is {msg.encoding!r}: have image_proc turn it into one of {known}")
    return pixels if pixels.dtype == np.uint8 else (pixels * (255 / max(pixels.max(), 1))).astype(np.uint8)


_METRES = np.append(np.nan, np.arange(1, 2**16) / 1000).astype(np.float32)  # by millimetres


def _view_pixels(msg: Msg, kind: str, channels: int, most: int) -> NDArray[Any]:
    height, width, item = int(msg.height), int(msg.width), np.dtype((">" if msg.is_bigendian else "<") + kind)
    check_pixels(width, height, most)
    data, row = np.frombuffer(msg.data, np.uint8), width * channels * item.itemsize
    step = max(int(msg.step), row)  # some publishers leave it at zero, or count pixels
    if len(data) < (height - 1) * step + row:
        raise PointsightError(f"the image's data is cut short: {len(data):,} bytes for {height} rows of {step:,}")
    return np.ndarray((height, width, channels), item, data, strides=(step, channels * item.itemsize, item.itemsize))


def _open(data: Any, most: int) -> Image.Image:
    try:
        image = Image.open(BytesIO(data), formats=("PNG", "JPEG", "TIFF"))
    except Image.UnidentifiedImageError:
        raise PointsightError("its data is not PNG, JPEG or TIFF") from None
    check_pixels(*image.size, most)
    return image


def _decompress_depth(msg: Msg) -> NDArray[Any]:
    encoding, _, method = (part.strip() for part in msg.format.partition(";"))
    data, framed = memoryview(msg.data), "compressedDepth" in msg.format
    with reading(f"the {msg.format!r} depth image"):
        body = data[DEPTH_HEADER.size :] if framed else data
        if method.endswith("rvl"):
            pixels = _decompress_rvl(body)
        elif (image := _open(body, MAX_POINTS)).mode[0] in "IF":
            pixels = np.asarray(image)
        else:
            raise PointsightError(f"{image.format} has left it 8 bits, so its depths are lost: use compressedDepth")
        if not (framed and encoding == "32FC1"):
            return pixels
        _, a, b = DEPTH_HEADER.unpack_from(data)
        with np.errstate(all="ignore"):
            return np.where(pixels > 0, np.float32(a) / (pixels.astype(np.float32) - np.float32(b)), np.nan)


def _decompress_rvl(data: memoryview) -> Ints:
    from pointsight.ops.rvl import decode_rvl  # Numba takes a while to load, and `info` and `play` seldom need it

    width, height = struct.unpack_from("<II", data)
    check_pixels(width, height, MAX_POINTS)
    pixels = np.zeros(width * height, np.uint16)
    if not decode_rvl(np.frombuffer(data, "<u4", (len(data) - 8) // 4, 8).copy(), pixels):
        raise PointsightError(f"its RVL code does not fill {width} × {height} pixels")
    return pixels.reshape(height, width)


def _from_yuv(pixels: NDArray[np.uint8], order: str) -> NDArray[np.uint8]:
    """Each two pixels of a row share their colour."""
    width, first = pixels.shape[1] // 2 * 2, order.index("y")
    check_pixels(width, len(pixels))
    luma, chroma = pixels[:, :width, first], pixels[:, :width, 1 - first]
    planes = [luma, chroma[:, ::2].repeat(2, axis=1), chroma[:, 1::2].repeat(2, axis=1)]
    return np.asarray(Image.merge("YCbCr", [Image.fromarray(plane) for plane in planes]).convert("RGB"))
