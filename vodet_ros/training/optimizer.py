"""Which parameters learn, and how fast."""

import fnmatch
import math
from collections.abc import Iterable

import torch
from torch import nn

from vodet_ros.core.errors import ConfigError
from vodet_ros.training.config import StageConfig, TrainConfig
from vodet_ros.training.muon import Muon

_WARM_UP_STEPS = 200
_DECAY = {"adamw": 0.05, "muon": 0.05, "sgd": 1e-4}


def make_optimizer(network: nn.Module, kind: str) -> torch.optim.Optimizer:
    groups: dict[tuple[bool, bool], list[torch.Tensor]] = {}
    for name, parameter in network.named_parameters():
        groups.setdefault((name.startswith("backbone."), parameter.ndim == 4), []).append(parameter)
    parts = [{"params": some, "backbone": backbone, "decays": decays} for (backbone, decays), some in groups.items()]
    if kind == "sgd":
        return torch.optim.SGD(parts, momentum=0.9)
    return (Muon if kind == "muon" else torch.optim.AdamW)(parts, fused=True)


def set_learning_rate(optimizer: torch.optim.Optimizer, config: TrainConfig, stage: StageConfig, step: int) -> float:
    """A linear warm-up, then a cosine or halving schedule, by the step within the stage."""
    warm_up = min(1, (step + 1) / min(_WARM_UP_STEPS, stage.steps / 10))
    cosine = 0.51 + 0.49 * math.cos(math.pi * step / stage.steps)
    rate = stage.learning_rate * warm_up * (0.5 ** (step // stage.halving_steps) if stage.halving_steps else cosine)
    decay = _DECAY[config.optimizer] if config.weight_decay is None else config.weight_decay
    for group in optimizer.param_groups:
        group["lr"] = rate * (config.backbone_rate if group["backbone"] else 1)
        group["weight_decay"] = decay if group["decays"] else 0
    return rate


def check_prefixes(network: nn.Module, prefixes: Iterable[str]) -> None:
    names = [name for name, _ in network.named_parameters()]
    for prefix in prefixes:
        if not fnmatch.filter(names, f"{prefix}*"):
            raise ConfigError(f"frozen: no parameter's name starts with {prefix!r}. The first is {names[0]}.")


def freeze(network: nn.Module, prefixes: Iterable[str]) -> None:
    """Only the other parameters learn."""
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(not any(fnmatch.fnmatch(name, f"{prefix}*") for prefix in prefixes))


def use_batch_statistics(network: nn.Module, wanted: bool) -> None:
    """A frozen batch norm never does."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d) and layer.affine:
            layer.train(wanted and layer.weight.requires_grad)
