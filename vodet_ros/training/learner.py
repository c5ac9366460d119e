"""One step of gradient descent. Accelerate places it on the devices, sets the precision, and joins the processes."""

from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from vodet_ros.core.errors import VodetError
from vodet_ros.model.network import Network
from vodet_ros.model.papers.anchor_heads import AnchorHead
from vodet_ros.training.config import StageConfig, TrainConfig
from vodet_ros.training.data.streams import Batch
from vodet_ros.training.ema import Ema
from vodet_ros.training.losses.choice import own_loss
from vodet_ros.training.losses.truth import Truth
from vodet_ros.training.optimizer import freeze, make_optimizer, use_batch_statistics
from vodet_ros.training.precision import exempt_from_autocast
from vodet_ros.training.teacher import Teacher

_MAX_GRADIENT_NORM = 10.0


def make_accelerator(config: TrainConfig) -> Accelerator:
    return Accelerator(
        cpu=not torch.cuda.is_available(),  # else CPU processes would each train alone
        mixed_precision="no" if config.precision == "fp32" else config.precision,
        # Frozen layers get no gradient, nor does the state's in a batch of stills. Only the leader's buffers are
        # saved, and DETR's are its whole weights, so they are not sent round at every step.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
    )


class Learner:
    """A network, with its optimizer, its EMA, and the state of each stream that it is being shown."""

    def __init__(self, network: Network, optimizer: str, accelerator: Accelerator) -> None:
        self.network = network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.ema, self.optimizer = Ema(self.network), make_optimizer(self.network, optimizer)
        exempt_from_autocast(self.network, accelerator.device)
        self._accelerator, self._prepared = accelerator, accelerator.prepare(self.network)
        self._streams: dict[int, torch.Tensor] = {}

    def begin(self, stage: StageConfig) -> None:
        freeze(self.network, stage.frozen)
        self._streams.clear()

    def learn(self, batch: Batch, stage: StageConfig, teacher: Teacher | None, step: int) -> float:
        """Each stream's state is carried on to its next frame, as at run time, but not its gradient."""
        image, dt_s, flow, *labels = (tensor.to(self._accelerator.device, non_blocking=True) for tensor in batch[1:7])
        carried = stage.clip_frames == 1 and batch.dt_s.any()
        state = self._streams[batch.group] * (dt_s > 0).view(-1, 1, 1, 1) if carried else None
        # A batch of close-ups would give itself away by its statistics, which no frame does at run time.
        use_batch_statistics(self.network, stage.batch_statistics and image.shape[1:3] == stage.crop_hw)
        found = self._prepared(image, state, dt_s, flow, stage.clip_frames)
        self._streams[batch.group] = found.state.detach()
        loss = own_loss(self.network.config, found, Truth(image, *labels))
        if teacher:
            with self._accelerator.autocast():
                loss = loss + stage.taught * teacher.loss(found.state, batch.shots)
        if not loss.isfinite():
            raise VodetError(f"The loss is not finite at step {step}. Lower learning_rate and run again to resume.")
        self.optimizer.zero_grad()
        self._accelerator.backward(loss)
        if stage.tied_classes and isinstance(self.network.head, AnchorHead):
            self.network.head.tie_class_gradients()
        self._accelerator.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        self.optimizer.step()
        self.ema.update(step)
        return loss.item()

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts().items()}

    def load_state_dict(self, states: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(states[name])

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "average": self.ema.network, "optimizer": self.optimizer}
