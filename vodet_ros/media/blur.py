"""Motion blur, to train against and to score under."""

import cv2
import numpy as np

from vodet_ros.core.arrays import Rgb


def streak(rgb: Rgb, reach_px: int, angle: float) -> Rgb:
    """Smear every pixel by `reach_px` to either side, along a line at `angle` radians."""
    tip = np.round(reach_px * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    kernel = np.zeros((2 * reach_px + 1, 2 * reach_px + 1), np.float32)
    cv2.line(kernel, (reach_px - tip).tolist(), (reach_px + tip).tolist(), (1.0,))
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())
