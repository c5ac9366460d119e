"""What a stream knows in metres after one frame, and the fields of `Detections` that follow from it."""

import functools
import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.core.camera import CameraModel
from vodet_ros.core.config import ModelConfig
from vodet_ros.runtime.space import monocular, objects
from vodet_ros.runtime.space.frustums import Frustums
from vodet_ros.runtime.space.ground import Ground
from vodet_ros.runtime.space.looks import SOURCES
from vodet_ros.runtime.space.objects import Boxes, Objects
from vodet_ros.runtime.space.road import Road
from vodet_ros.runtime.space.sensors import Sensors

_LEVEL = (0.0, -1.0, 0.0)
_FROM_ABOVE = math.sin(math.radians(20))
"""A camera that looks further down than this sees its objects from above, whatever its model was trained on."""


class Metres(NamedTuple):
    camera: CameraModel
    up: tuple[float, ...]
    """Along the axes of the upright picture."""
    objects: Objects
    road: Road

    def fields(self, ids: list[int], ahead_s: float = 0.0) -> dict[str, Any]:
        """Of these tracks, `ahead_s` after the frame, in the optical frame."""
        table = objects.advanced(self.objects.of(ids), ahead_s) if ahead_s else self.objects.of(ids).copy()
        vectors = table[:, objects.VECTORS].reshape(-1, 5, 3) @ self.camera.axes.T
        covariances, yaw = objects.covariances(table, vectors), table[:, objects.YAW]
        xyz, velocity = vectors[:, 0] + self.camera.centre, vectors[:, 1] + table[:, objects.MOVING, None]
        closing = zip(xyz[:, 2].tolist(), velocity[:, 2].tolist(), strict=True)
        half = np.where(np.isnan(yaw), 0 * xyz[:, 0] - np.pi / 2, yaw)[:, None] / 2
        return {
            "xyz": xyz,
            "velocity": velocity,
            "size": table[:, objects.SIZE],
            "yaw": yaw,
            "covariance": covariances[:, 0],
            "ttc_s": np.array([math.inf if rate >= 0 else max(z, 0) / -rate for z, rate in closing]),
            "orientation": np.cos(half - (0, np.pi / 2)) @ _quaternions(self.camera, self.up),
            "velocity_covariance": covariances[:, 1],
            "range_source": SOURCES[table[:, objects.SOURCE].astype(int)],
        }


def locate(
    config: ModelConfig, sensors: Sensors, last: Metres | None, dt_s: float, seen: Boxes, hidden: list[int]
) -> Metres:
    """Measure the objects that are `seen`, `dt_s` after the `last` frame, and move on the `hidden`."""
    camera, ids = sensors.camera, seen.ids + hidden
    up = _LEVEL if sensors.ground is None else tuple(Ground.of(sensors.ground, camera).up)
    known, road = last[2:] if last and last.camera.rotation == camera.rotation else (Objects([]), Road())
    table, road = objects.advanced(known.of(ids), dt_s), road.advanced(dt_s)
    if not seen.ids:
        return Metres(camera, up, Objects(ids, table), road)
    frustums, from_above = Frustums.of(camera, seen.xyxy, sensors.source_hw), -up[2] > _FROM_ABOVE
    if seen.box3d is None or from_above:
        usual = monocular.usual_sizes(config.classes)[seen.classes]
        guess = monocular.by_usual_size(frustums, usual, from_above or config.view == "above")
    else:
        road, guess = road.seen(frustums, monocular.by_network(frustums, seen.box3d), dt_s)
    table[: len(seen.ids)] = objects.update(table[: len(seen.ids)], seen, frustums, guess, sensors, dt_s)
    return Metres(camera, up, Objects(ids, table), road)


@functools.lru_cache(32)
def _quaternions(camera: CameraModel, up: tuple[float, ...]) -> Array:
    """Of a box with a yaw of 0, and of pi. Any other is their sum, weighted by the cosine and sine of half its yaw."""
    side = np.cross(up, (1, 0, 0) if abs(up[0]) < 0.9 else (0, 0, 1))
    side /= np.linalg.norm(side)
    turn = cv2.Rodrigues(camera.axes @ np.column_stack([np.cross(side, up), side, up]))[0].ravel()
    angle = np.linalg.norm(turn)
    (x, y, z), w = turn * np.sinc(angle / 2 / np.pi) / 2, np.cos(angle / 2)
    return np.array([[x, y, z, w], [-y, x, -w, z]])
