"""What a frame's stamp means for the state."""

from enum import Enum
from typing import NamedTuple


class Event(str, Enum):
    """What happened to the state at one frame. All but the first two start it afresh."""

    CARRIED = "carried"
    OUT_OF_ORDER = "out_of_order"
    FIRST = "first"
    RESIZED = "resized"
    NOT_FINITE = "not_finite"
    GAP = "gap"
    REWOUND = "rewound"
    STALLED = "stalled"


class Past(NamedTuple):
    """What the policy needs to know of the frame that the state belongs to."""

    stamp_ns: int
    size: tuple[int, ...]
    finite: bool
    followed_out_of_order: bool


def judge(past: Past | None, stamp_ns: int, size: tuple[int, ...], max_gap_ns: int) -> Event:
    if past is None:
        return Event.FIRST
    if size != past.size:
        return Event.RESIZED
    if not past.finite:
        return Event.NOT_FINITE
    dt_ns = stamp_ns - past.stamp_ns
    if dt_ns > max_gap_ns:
        return Event.GAP
    if dt_ns > 0:
        return Event.CARRIED
    if dt_ns < -max_gap_ns:
        return Event.REWOUND
    return Event.STALLED if past.followed_out_of_order else Event.OUT_OF_ORDER
