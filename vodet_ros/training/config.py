"""The settings of a training run, as `config/training/*.yaml` gives them."""

import itertools
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, TypeAdapter

from vodet_ros.core.config import Count, Fraction, ModelConfig, Positive, Settings, parse, upgraded
from vodet_ros.core.errors import ConfigError, WeightsError
from vodet_ros.core.yaml_file import read_yaml
from vodet_ros.datasets.formats import Format
from vodet_ros.training.history import load_weights

Side = Annotated[int, Field(ge=64, multiple_of=32)]


@dataclass(frozen=True)
class SourceConfig(Settings):
    format: Format
    path: Path
    """Relative to the run's data folder."""
    split: str
    weight: Positive = 1.0
    """How often this source is drawn, against the others."""
    zoom: tuple[Positive, Positive] | None = None
    """The range of input pixels per source pixel. By default it lies around the scale at which the model runs."""
    turned: Fraction = 0.0
    """The share of crops that are turned on their side or upside down, as a camera that looks down may see them."""
    inverted: Fraction = 0.0
    """The share of crops that are shown in negative, as a thermal camera set to black-hot gives them."""
    fps: Positive | None = None
    """Set where the images are the numbered frames of videos."""


@dataclass(frozen=True)
class StageConfig(Settings):
    """A stage that trains."""

    steps: Count
    batch: Annotated[int, Field(ge=2)] = 16
    crop_hw: tuple[Side, Side] = (192, 320)
    learning_rate: Positive = 4e-3
    stream_frames: Count = 1
    """The mean length of a stream. At 1 every frame is a still, and the state is not trained."""
    clip_frames: Count = 1
    """Above 1, a batch is of whole clips of this length, which start from a zero state and pass gradients back."""
    halving_steps: Count | None = None
    """The learning rate halves after each this many steps, in place of the cosine schedule."""
    centred: Fraction = 0.8
    """The share of crops that are placed on an object, the rest lying anywhere."""
    pastes: Annotated[int, Field(ge=0)] = 0
    """Up to this many objects from other images are pasted into each still."""
    posts: Fraction = 0.0
    """The share of stills that get drawn beacons, cones, signs or traffic lights, as background."""
    false_alarms: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of those placed crops and pastes that show what the network, as the stage starts, takes for objects."""
    occluded: Fraction = 0.0
    """The share of objects that are partly covered."""
    covered: Fraction = 0.0
    """The share of a stream's later frames in which an object is wholly hidden, and so no longer labelled."""
    dappled: Fraction = 0.0
    """The share of frames that get patches of shade and coloured light."""
    recoloured: Fraction = 0.1
    """The share of streams whose colour channels are shuffled. Half as many are made grey."""
    weathered: Fraction = 0.0
    """The share of streams that get night, fog, rain, glare or a bonnet."""
    foveated: Fraction = 0.0
    """The share of streams that are seen through a warp."""
    large_crops: Fraction = 0.0
    """The share of batches that have a quarter as many crops, of four times the area, on objects that fill them."""
    batch_statistics: bool = True
    """False keeps every batch norm as it is at run time, which suits a last stage of few crops."""
    taught: Annotated[float, Field(ge=0)] = 2.0
    """The weight of the teacher's loss, if there is a teacher."""
    tied_classes: bool = False
    """The class weights of all anchors get the same updates."""
    frozen: tuple[str, ...] = ()
    """Prefixes of the parameters that are not trained. `*` stands for any text."""
    name: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    """Its result is kept in the run's folder under this name, by which `average` takes it."""
    sources: tuple[SourceConfig, ...] = ()
    """This, `class_weights`, `distractors` and `pixels` are the recipe's, unless the stage has its own."""
    class_weights: dict[str, Positive] | None = None
    distractors: dict[str, Positive] | None = None
    pixels: Count | None = None

    def __post_init__(self) -> None:
        if self.clip_frames > 1 and (self.stream_frames > 1 or self.pastes):
            raise ConfigError("clip_frames: clips take neither stream_frames nor pastes")


@dataclass(frozen=True)
class PruneStage(Settings):
    prune: Annotated[dict[str, Count], Field(min_length=1)]
    """Blocks of the backbone, and how many inner channels each keeps."""


@dataclass(frozen=True)
class AverageStage(Settings):
    average: Annotated[tuple[str, ...], Field(min_length=1)]
    """Names of earlier stages, presets or weights files. The run carries on from their mean."""


@dataclass(frozen=True)
class ThresholdStage(Settings):
    thresholds: Annotated[tuple[SourceConfig, ...], Field(min_length=1)]
    """Held-out images, on which each class's score threshold is chosen."""


@dataclass(frozen=True)
class StoreStage(Settings):
    store: Literal["float16", "float32"]


Stage = StageConfig | PruneStage | AverageStage | ThresholdStage | StoreStage
_STAGES_BY_KEY = {"prune": PruneStage, "average": AverageStage, "thresholds": ThresholdStage, "store": StoreStage}


def _parse_stage(values: Any) -> Any:
    kinds = (kind for key, kind in _STAGES_BY_KEY.items() if isinstance(values, dict) and key in values)
    return TypeAdapter(next(kinds, StageConfig)).validate_python(values)


@dataclass(frozen=True)
class TrainConfig(Settings):
    sources: tuple[SourceConfig, ...] = ()
    stages: tuple[Annotated[Stage, PlainValidator(_parse_stage)], ...] = ()
    model: ModelConfig = field(default_factory=ModelConfig)
    """What a recipe leaves out is as in the weights that it starts from."""
    start_from: str = "backbone"
    """`backbone` (its ImageNet weights), `scratch`, a preset's name, `preset@commit` or a weights file."""
    teacher: str | None = None
    """A preset or weights file, whose backbone's features the state learns to predict."""
    validation: tuple[SourceConfig, ...] = ()
    """Held-out images. They are scored at each checkpoint, and the best weights are kept."""
    optional_classes: tuple[str, ...] = ()
    """Classes that the sources need not have. By default, all that are inherited."""
    class_weights: dict[str, Positive] = field(default_factory=dict)
    """How often a crop is placed on each class; 1 where not given."""
    distractors: dict[str, Positive] = field(default_factory=dict)
    """Labels that are background but look like objects, and how often a crop is placed on each."""
    ignore: tuple[str, ...] = ("DontCare", "Van", "Person_sitting")
    """Labels that count as neither object nor background."""
    min_height_px: Positive = 10.0
    """An object that is lower than this in the network's input counts as neither."""
    optimizer: Literal["adamw", "muon", "sgd"] = "adamw"
    """SGD has a momentum of 0.9."""
    backbone_rate: Fraction = 0.3
    """The backbone's learning rate, as a share of the stage's."""
    weight_decay: Fraction | None = None
    """By default 0.05 for AdamW and Muon, and 0.0001 for SGD, where it joins the gradient."""
    precision: Literal["fp32", "bf16"] = "fp32"
    cache_images: bool = False
    workers: Annotated[int, Field(ge=0, le=64)] | None = None
    """Processes that make batches. By default there are some with a GPU, or with cores to spare."""
    checkpoint_steps: Count = 250
    seed: Annotated[int, Field(ge=0)] = 0

    @property
    def training_stages(self) -> list[StageConfig]:
        return [stage for stage in self.stages if isinstance(stage, StageConfig)]

    @property
    def stage_ends(self) -> list[int]:
        """The run's step at the end of each stage."""
        return list(itertools.accumulate(getattr(stage, "steps", 0) for stage in self.stages))

    @property
    def finishing_from(self) -> int:
        """The number of the first of those stages that change only the weights file."""
        return sum(not isinstance(stage, ThresholdStage | StoreStage) for stage in self.stages)

    def stage_views(self) -> list["TrainConfig"]:
        """For each stage, this recipe with what the stage says of its data."""
        return [self._view(stage) if isinstance(stage, StageConfig) else self for stage in self.stages]

    def model_after(self, stages: int) -> ModelConfig:
        narrow = dict(self.model.backbone.narrow)
        for stage in self.stages[:stages]:
            narrow |= stage.prune if isinstance(stage, PruneStage) else {}
        return replace(self.model, backbone=replace(self.model.backbone, narrow=narrow))

    def _view(self, stage: StageConfig) -> "TrainConfig":
        return replace(
            self,
            sources=stage.sources or self.sources,
            class_weights=self.class_weights if stage.class_weights is None else stage.class_weights,
            distractors=self.distractors if stage.distractors is None else stage.distractors,
            model=replace(self.model, pixels=stage.pixels or self.model.pixels),
        )


def read_config(path: Path) -> TrainConfig:
    return make_config(read_yaml(path), path)


def make_config(values: Any, origin: object, data: Path | None = None, resumed: Any = None) -> TrainConfig:
    """From a recipe's YAML. `resumed` is the model of the run's checkpoint, as the starting preset may have changed."""
    if isinstance(values, dict) and "model" in values:
        values = values | {"model": upgraded(values["model"])}
    config = parse(TrainConfig, values, origin)
    if config.start_from not in ("backbone", "scratch"):
        changes = values.get("model", {})
        start = resumed or _inheritance(config, "classes" in changes, data)
        config = replace(config, model=parse(ModelConfig, _overlaid(start, changes), origin))
        if "classes" not in changes and "optional_classes" not in values:
            config = replace(config, optional_classes=config.model.classes)
    if fault := next(_faults(config), None):
        raise ConfigError(f"{origin}: {fault}.")
    return config


def _inheritance(config: TrainConfig, new_classes: bool, data: Path | None) -> dict[str, Any]:
    start = asdict(load_weights(config.start_from).config)
    if new_classes:
        start |= {"aliases": {}, "second_opinion": False}
    if new_classes or config.training_stages:
        start["class_thresholds"] = {}
    kitti = [one.path for view in config.stage_views() for one in view.sources if one.format == "kitti"]
    if config.training_stages and not any(not data or (data / path / "training/calib").is_dir() for path in kitti):
        start["box3d"] = False  # with no 3D labels, the features would drift away from under it
    return start


def _faults(config: TrainConfig) -> Iterator[str]:
    if not config.stages:
        yield "stages: give at least one, such as [{steps: 1000}]"
    names: list[str] = []
    for number, (stage, view) in enumerate(zip(config.stages, config.stage_views(), strict=True)):
        if isinstance(stage, StageConfig | PruneStage) and not view.sources:
            yield f"sources: stage {number} needs some"
        if isinstance(stage, ThresholdStage | StoreStage) and number < config.finishing_from:
            yield f"stages.{number}: thresholds and store come after every other kind of stage"
        if unknown := set(view.class_weights) - set(config.model.classes):
            yield f"class_weights: {min(unknown)!r} is not in {', '.join(config.model.classes)}"
        if isinstance(stage, AverageStage):
            for name in (name for name in stage.average if name not in names):
                try:
                    load_weights(name)
                except WeightsError as error:
                    yield f"stages.{number}.average: no earlier stage has this name, and {str(error).rstrip('.')}"
        if not isinstance(stage, StageConfig):
            continue
        if stage.name in ("weights", *names):
            yield f"stages.{number}.name: {stage.name} is taken"
        names += filter(None, [stage.name])
        if config.teacher and stage.taught and (stage.foveated or any(source.turned for source in view.sources)):
            yield "a teacher's features cannot follow crops that are foveated or turned"
        if stage.tied_classes and not config.model.anchors.sizes:
            yield "tied_classes needs a head with anchors"


def _overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _overlaid(base[key], value) if isinstance(value, dict) else value for key, value in changes.items()
    }
