"""A picture as a camera would send it, in any encoding."""

from types import SimpleNamespace

import cv2
import numpy as np

ORDERS = {"rgb": [0, 1, 2], "bgr": [2, 1, 0], "rgba": [0, 1, 2, 3], "bgra": [2, 1, 0, 3], "mono": [1]}
ALIASES = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "yuv422": "uyvy", "yuv422_yuy2": "yuyv"}
YUV = ("uyvy", "yuyv", "nv12", "nv21", "nv24")


def planes(rgb, encoding, bits=16):
    """The arrays whose rows follow each other in the buffer."""
    encoding = ALIASES.get(encoding, encoding)
    if encoding in YUV:
        matrix = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
        y, u, v = (rgb @ matrix.T + (16, 128, 128)).round().astype(np.uint8).transpose(2, 0, 1)
        if encoding == "nv24":
            return [y, np.dstack([u, v])]
        if encoding.startswith("nv"):
            return [y, np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]]
        chroma = np.dstack([u, v])[:, ::2].reshape(y.shape)
        return [np.dstack([y, chroma] if encoding == "yuyv" else [chroma, y])]
    family = encoding.rstrip("168")
    values = rgb.astype(np.uint16) << (bits - 8) if encoding.endswith("16") else rgb
    if family in ORDERS:
        return [np.dstack([values, np.full_like(values[..., 0], np.iinfo(values.dtype).max)])[..., ORDERS[family]]]
    rows, columns = np.indices(rgb.shape[:2])
    tile = np.array(["rgb".index(colour) for colour in family[-4:]]).reshape(2, 2)
    return [values[rows, columns, tile[rows % 2, columns % 2]]]


def raw(rgb, encoding, padding=0, big_endian=False, bits=16):
    parts = [
        np.ascontiguousarray(plane, plane.dtype.newbyteorder(">" if big_endian else "<")).reshape(len(plane), -1)
        for plane in planes(rgb, encoding, bits)
    ]
    row = parts[0][0].nbytes
    padded = [
        np.pad(part.view(np.uint8), ((0, 0), (0, padding * part[0].nbytes // row)), constant_values=77)
        for part in parts
    ]
    return SimpleNamespace(
        encoding=encoding,
        height=rgb.shape[0],
        width=rgb.shape[1],
        step=row + padding,
        is_bigendian=int(big_endian),
        data=b"".join(part.tobytes() for part in padded),
    )


def compressed(rgb, suffix, format="", encoding="bgr8", bits=16):
    """As image_transport makes it: the image goes to OpenCV in `encoding`, which takes any colour for BGR."""
    return SimpleNamespace(format=format, data=cv2.imencode(suffix, planes(rgb, encoding, bits)[0])[1].tobytes())
