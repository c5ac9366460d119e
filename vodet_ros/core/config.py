"""The settings that define a model. They travel inside its weights file."""

import reprlib
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from vodet_ros.core.errors import ConfigError
from vodet_ros.core.heads import ANCHOR_STRIDES, HEADS
from vodet_ros.core.hub import DETR, HubFile

STATE_STRIDE = 16
"""Input pixels per cell of the state and of the flow."""

_MIN_DETR_PIXELS = 400_000

Count = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
T = TypeVar("T")


class Settings:
    """Base of the dataclasses that `parse` fills: a misspelt key is an error."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class BackboneConfig(Settings):
    name: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    """A timm model with features at strides 8, 16 and 32, or `facebook/detr-resnet-50`, which stays frozen.

    With `layers: full`, also the papers' own: `squeezenet1_1` and `darknet16`.
    """
    drop_last_block: bool = True
    """Leave out a MobileNet's last, wide convolution, which only its classifier needs."""
    narrow: dict[str, Count] = field(default_factory=dict)
    """Blocks, by timm's names, that have fewer inner channels than timm gives them, and how many."""

    def __post_init__(self) -> None:
        if self.narrow and self.name.startswith((DETR.repository, "squeezenet", "mobilenetv3")):
            raise ConfigError(f"narrow: the blocks of {self.name} cannot be pruned")

    @property
    def hub_file(self) -> HubFile | None:
        """Where its tensors are, if they are not in the weights file."""
        return DETR if self.name == DETR.repository else None


@dataclass(frozen=True)
class OdeConfig(Settings):
    steps: Count = 1
    """Solver steps per frame, whatever the gap."""
    method: Literal["euler", "midpoint", "rk4", "dopri5"] = "euler"
    """A torchdiffeq solver. `dopri5` is adaptive: its work is unbounded and it cannot be exported."""


@dataclass(frozen=True)
class TapsConfig(Settings):
    """How FPN-Up reads the backbone, with `layers: full`."""

    levels: Literal[2, 3] = 2
    """How many of the backbone's levels, from the deepest."""
    pool_first: bool = True
    """Bring each level to stride 16 before its lateral, as the paper's costs imply, not after, as its equation has."""
    batch_norm: bool = False
    """After each convolution. Without it, a MobileNet's large features saturate the ConvGRU, and it learns nothing."""


@dataclass(frozen=True)
class AnchorConfig(Settings):
    sizes: tuple[tuple[Positive, Positive], ...] = ()
    """Widths and heights in input pixels, as `vodet anchors` prints them."""
    aspects: Annotated[tuple[Positive, ...], Field(min_length=1)] = (1.0,)
    """Each size gives an anchor of the same area for each of these factors on its ratio of width to height."""
    min_edges: Annotated[int, Field(ge=0)] = 0
    """An anchor with fewer edge pixels is pruned, in training and at run time."""


@dataclass(frozen=True)
class ModelConfig(Settings):
    classes: Annotated[tuple[str, ...], Field(min_length=1)] = ("Car", "Pedestrian", "Cyclist")
    aliases: dict[str, str] = field(default_factory=dict)
    """Labels that count as one of the classes in training and scoring, such as `van: car`."""
    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    fpn_up: bool = True
    temporal: Literal["none", "convgru", "node-convgru"] = "node-convgru"
    ode: OdeConfig = OdeConfig()
    cbam: bool = True
    width: Count = 96
    head_width: Count = 48
    head_stride: Literal[4, 8] = 8
    """Input pixels between the anchor-free head's boxes. 4 parts objects that are a few pixels wide."""
    pixels: Count = 250_000
    """The area to which frames are resized, keeping their aspect ratio."""
    max_gap: Annotated[float, Field(gt=0, le=3600)] = 0.5
    """Seconds without a frame after which the state starts afresh."""
    view: Literal["level", "above"] = "level"
    """Whether the camera sees its objects from about their own height, or from the air. Ranges depend on it."""
    foveate: bool = False
    """Memory decides where those pixels go."""
    track_memory: Annotated[float, Field(ge=0, le=3600)] = 1.0
    """Seconds for which a hidden object keeps its id."""
    score_threshold: Fraction = 0.35
    class_thresholds: dict[str, Fraction] = field(default_factory=dict)
    """For these classes, in place of `score_threshold`."""
    nms_iou: Fraction = 0.5
    layers: Literal["light", "full"] = "light"
    """FPN-Up, the temporal cell and CBAM: as resized for a CPU, or as the NODE-ConvGRU paper draws them."""
    taps: TapsConfig = TapsConfig()
    head: str = "anchor-free"
    """A name in `HEADS`."""
    box3d: bool = False
    """The head also gives the values of `core/box3d.py`."""
    saliency: bool = False
    """The head also says where small objects are likely to be, for the next frame's warp."""
    second_opinion: bool = False
    """At run time DETR sees each frame too. It raises or lowers the scores, and adds boxes of its own."""
    anchors: AnchorConfig = AnchorConfig()
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Before an anchor head's last convolution."""

    def __post_init__(self) -> None:
        if self.head not in HEADS:
            raise ConfigError(f"head: expected one of {', '.join(HEADS)}, got {self.head!r}")
        if (self.box3d or self.saliency or self.second_opinion) and self.head != "anchor-free":
            raise ConfigError("box3d, saliency and second_opinion need the head anchor-free")
        if self.second_opinion and self.pixels < _MIN_DETR_PIXELS:
            raise ConfigError(f"pixels: DETR misplaces its boxes under {_MIN_DETR_PIXELS}. Give more, or use kitti")
        if self.head_stride != 8 and (self.box3d or self.saliency or self.head != "anchor-free"):
            raise ConfigError("head_stride: 4 needs the head anchor-free, without box3d and saliency")
        if unknown := set(self.class_thresholds) - set(self.classes):
            raise ConfigError(f"class_thresholds: {min(unknown)!r} is not in {', '.join(self.classes)}")
        anchored = self.head in ANCHOR_STRIDES
        if anchored and not self.anchors.sizes:
            raise ConfigError(f"anchors.sizes: the head {self.head} needs some, which `vodet anchors` can fit")
        if not anchored and (self.anchors != AnchorConfig() or self.dropout):
            raise ConfigError(f"anchors and dropout need a head with anchors: {' or '.join(ANCHOR_STRIDES)}")
        if self.layers != "full" and self.taps != TapsConfig():
            raise ConfigError("taps: needs layers: full")
        if self.backbone.name in ("squeezenet1_1", "darknet16") and not (anchored and self.layers == "full"):
            raise ConfigError(f"backbone.name: {self.backbone.name} needs layers: full, and a head with anchors")
        if bool(self.backbone.hub_file) != (self.head == "proposal"):
            raise ConfigError(f"the head proposal and the backbone {DETR.repository} need each other")
        if self.head == "proposal" and self.layers == "full":
            raise ConfigError("layers: the head proposal needs light ones")

    @property
    def hub_file(self) -> HubFile | None:
        """What it needs beside its weights file."""
        return DETR if self.second_opinion else self.backbone.hub_file

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The score threshold of each class."""
        return tuple(self.class_thresholds.get(name, self.score_threshold) for name in self.classes)

    @property
    def source_pixels(self) -> int:
        """The area to which a large frame may be reduced as it is decoded. Foveation has a use for spare pixels."""
        return round(self.pixels * (1.5 if self.foveate else 1))

    @property
    def max_gap_ns(self) -> int:
        return round(self.max_gap * 1e9)

    def state_shape(self, height: int, width: int) -> tuple[int, int, int]:
        """The state for an input of this size: the features, then one channel of evidence."""
        return self.width + 1, height // STATE_STRIDE, width // STATE_STRIDE


def upgraded(values: Any) -> Any:
    """A model's settings as weights formats 1 and 2 spelt them, in which DETR's backbone implied its head."""
    match values:
        case {"backbone": {"name": DETR.repository}} if values.get("head", "anchor-free") == "anchor-free":
            return values | {"head": "proposal"}
    return values


def parse(kind: type[T], values: Any, origin: object) -> T:
    """Build the dataclass `kind` from plain values; `origin` names their source in errors."""
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        cause = "no such setting" if first["type"] == "unexpected_keyword_argument" else first["msg"]
        cause = cause.removeprefix("Value error, ")
        got = "" if isinstance(first["input"], dict) else f" (got {reprlib.repr(first['input'])})"
        raise ConfigError(f"{origin}: {key and key + ': '}{cause}{got}.") from None
