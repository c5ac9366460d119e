"""How large the labelled objects are to a network."""

from collections.abc import Sequence

import numpy as np

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.core.errors import DataError
from vodet_ros.core.resize import input_size
from vodet_ros.datasets.labelled import DONT_CARE, UNSURE, Drives
from vodet_ros.media.image_file import read_size


def object_sizes(drives: Drives, classes: Sequence[str], pixels: int) -> Array:
    """Widths and heights, in an input of about `pixels`, of the objects of these classes, or with none given of all."""
    frames = [frame for drive in drives.values() for frame in drive]
    present = {str(name) for frame in frames for name in frame.labels.names} - {DONT_CARE}
    if absent := set(classes) - present:
        raise DataError(f"No image has a label {min(absent)!r}. The labels are: {', '.join(sorted(present))}.")
    sizes = []
    for frame in frames:
        labels, source_hw = frame.labels, read_size(frame.path)
        wanted = np.isin(labels.names, list(classes or present)) & (labels.occlusion != UNSURE)
        zoom_xy = np.divide(input_size(*source_hw, pixels), source_hw)[::-1]
        sizes.append(boxes.sizes(labels.xyxy[wanted]) * zoom_xy)
    objects_wh = np.concatenate(sizes)
    return objects_wh[(objects_wh >= 1).all(axis=1)]
