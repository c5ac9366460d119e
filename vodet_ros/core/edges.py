"""Which anchors hold enough edges to be worth a prediction: section 3.2 of the multi-scale anchor paper."""

import cv2
import numpy as np

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array, Rgb


def edge_map(rgb: Rgb) -> Array:
    """Canny's edges as ones, between half of Otsu's threshold and that threshold."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    otsu, _ = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
    return cv2.Canny(grey, otsu / 2, otsu) // 255


def count_edges(rgb: Rgb, xyxy: Array) -> Array:
    """The edge pixels inside each box. No box has more than one around it, so what prunes that prunes it too."""
    total = cv2.integral(edge_map(rgb))
    left, top, right, bottom = boxes.clip(xyxy, rgb.shape[1], rgb.shape[0]).round().astype(np.intp).T
    return total[bottom, right] - total[top, right] - total[bottom, left] + total[top, left]
