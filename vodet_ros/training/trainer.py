"""Running a recipe's stages in order, into a folder from which the run can resume."""

import itertools
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from vodet_ros.core.errors import ConfigError, DataError
from vodet_ros.core.weights import Weights
from vodet_ros.model.network import Network
from vodet_ros.training.allocator import keep_freed_memory, release_freed_memory
from vodet_ros.training.checkpoint import FILE_NAME, Checkpoint, Progress
from vodet_ros.training.config import (
    AverageStage,
    PruneStage,
    SourceConfig,
    StageConfig,
    StoreStage,
    ThresholdStage,
    TrainConfig,
)
from vodet_ros.training.data.corpus import Corpus
from vodet_ros.training.data.hard_negatives import mine_hard_negatives
from vodet_ros.training.data.loader import StreamDataset, load_batches, usual_workers
from vodet_ros.training.data.store import DataStore
from vodet_ros.training.data.streams import Batch
from vodet_ros.training.history import load_weights
from vodet_ros.training.journal import Journal
from vodet_ros.training.learner import Learner, make_accelerator
from vodet_ros.training.optimizer import check_prefixes, set_learning_rate
from vodet_ros.training.pruning import pruned
from vodet_ros.training.start import starting_network
from vodet_ros.training.teacher import Teacher
from vodet_ros.training.tensors import averaged, stored_as
from vodet_ros.training.threads import ThreadBudget
from vodet_ros.training.validation import Answers, answers, average_precisions, with_thresholds


class Trainer:
    """Trains into the folder `out`, carrying on from the checkpoint there if it has one."""

    def __init__(self, config: TrainConfig, data: Path, out: Path, command: str = "", threads: int | None = None):
        self.config, self.command, self.out = config, command, out
        self.weights_path, self.total_steps = out / "weights.safetensors", config.stage_ends[-1]
        self.on_validation: Callable[[dict[str, float]], object] = lambda scores: None
        """Is told each class's AP50, whenever the recipe's `validation` has been scored."""
        resuming = (out / FILE_NAME).exists()
        if self.weights_path.exists() and not resuming:
            raise ConfigError(f"{self.weights_path} exists, with no checkpoint to resume. Choose another --out.")
        self._store = DataStore(config, data)
        self._corpora = self._read_data()
        sources = [source for view in config.stage_views() for source in view.sources] + [*config.validation]
        self._checkpoint = Checkpoint(out / FILE_NAME, config, self._store.digest(sources))
        self.progress, states = self._checkpoint.load() if resuming else (Progress(), None)

        if (last := config.model_after(len(config.stages))) != config.model:
            Network(last)  # so that a block that cannot be pruned is named before any training
        torch.manual_seed(config.seed)
        keep_freed_memory()
        self._threads, self._accelerator = ThreadBudget(threads), make_accelerator(config)
        self.leads: bool = self._accelerator.is_main_process
        """Of several processes, only this one writes."""
        model = config.model_after(self.progress.stage)
        network = Network(model) if states else starting_network(config, self._corpora[0])
        check_prefixes(network, (prefix for stage in config.training_stages for prefix in stage.frozen))
        self.learner = Learner(network, config.optimizer, self._accelerator)
        self._journal: Journal | None = None
        if states:
            self.learner.load_state_dict(states)
            if not self.weights_path.exists():
                self.progress = Progress(self.step, min(self.progress.stage, config.finishing_from))
                self.save()

    @property
    def step(self) -> int:
        return self.progress.step

    @property
    def finished(self) -> bool:
        return self.progress.stage == len(self.config.stages)

    def run(self) -> Generator[float, None, None]:
        """Train to the end, yielding each step's loss. However the caller stops, `save` then keeps the progress."""
        self._journal = Journal(self.out, self.step) if self.leads else None
        with closing(self._journal) if self._journal else nullcontext():
            while not self.finished:
                number = self.progress.stage
                match stage := self.config.stages[number]:
                    case StageConfig():
                        yield from self._train(number, stage)
                    case PruneStage() | AverageStage():
                        self.learner, self.progress = self._rebuilt(number, stage), Progress(self.step, number + 1)
                        self._validate()
                    case _:
                        self._finish(stage)
                self.progress.stage = number + 1
                self.save()
        self._accelerator.end_training()

    def save(self) -> None:
        """Write the checkpoint and, unless the weights file holds better or finished ones, the EMA's weights."""
        release_freed_memory()
        if not self.leads:
            return
        self._checkpoint.save(self.progress, self.learner.state_dict())
        current = self.progress.best is None and self.progress.stage <= self.config.finishing_from
        if current or not self.weights_path.exists():
            self._weights().save(self.weights_path)

    def _read_data(self) -> list[Corpus | None]:
        """Each stage's corpus. A fault in any stage's data is found now, not hours later."""
        choosing = (stage.thresholds for stage in self.config.stages if isinstance(stage, ThresholdStage))
        held_out = list(itertools.chain(self.config.validation, *choosing))
        names = {name for drive in self._store.drives(*held_out).values() for one in drive for name in one.labels.names}
        if held_out and not names & set(self.config.model.classes):
            raise DataError(f"{self._store.folder}: no validation image has a label of the model's classes.")
        corpora: list[Corpus | None] = []
        views = self.config.stage_views()
        for number, view in enumerate(views):
            earlier = corpora[views.index(view)] if views.index(view) < number else None
            corpora.append(earlier or (Corpus(view, self._store) if view.sources else None))
        return corpora

    def _train(self, number: int, stage: StageConfig) -> Iterator[float]:
        end, corpus = self.config.stage_ends[number], self._corpora[number]
        assert corpus
        teacher = None
        if self.config.teacher and stage.taught:
            pixels = stage.pixels or self.config.model.pixels
            teacher = Teacher(self.config.teacher, pixels, self.out / "teacher", self._accelerator.device)
        self.learner.begin(stage)
        with closing(self._batches(corpus, stage)) as feed:
            while self.step < end:
                self._threads.update()
                batch, within = next(feed), self.step - end + stage.steps
                rate = set_learning_rate(self.learner.optimizer, self.config, stage, within)
                if self._journal and not within:
                    self._journal.show(number + 1, batch, self.config.model.classes)
                loss = self.learner.learn(batch, stage, teacher, self.step + 1)
                self.progress.step += 1
                if self._journal:
                    self._journal.note(self.step, loss=loss, learning_rate=rate)
                if self.step % self.config.checkpoint_steps == 0 and self.step < end:
                    self._validate()
                    self.save()
                yield loss
        self._validate()
        if stage.name and self.leads:
            self._weights().save(self.out / f"{stage.name}.safetensors")

    def _batches(self, corpus: Corpus, stage: StageConfig) -> Generator[Batch, None, None]:
        seed, gpu = [self.config.seed, self.step, self._accelerator.process_index], torch.cuda.is_available()
        negatives = []
        if stage.false_alarms:
            with self._accelerator.autocast():
                frames = (stage.steps + 1) // 2  # so that mining takes far less time than the stage
                negatives = mine_hard_negatives(self.learner.ema.network, corpus, np.random.default_rng(seed), frames)
        corpus.set_hard_negatives(negatives, stage.false_alarms)
        cores = self._threads.cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = max(0, usual_workers(cores, gpu)) if self.config.workers is None else self.config.workers
        self._threads.leave_room(workers)
        if workers:
            corpus.preload()
        yield from load_batches(StreamDataset(corpus, stage, self.config.model.max_gap, seed), workers, gpu)

    def _rebuilt(self, number: int, stage: PruneStage | AverageStage) -> Learner:
        """To carry on from other weights, with a fresh optimizer."""
        self._accelerator.wait_for_everyone()  # for the leader's files
        if isinstance(stage, PruneStage):
            corpus = self._corpora[number]
            assert corpus
            network = pruned(Network.from_weights(self._weights()), stage.prune, corpus, self.config.seed)
        else:
            own = {one.name: str(self.out / f"{one.name}.safetensors") for one in self.config.training_stages}
            mean = averaged([load_weights(own.get(name, name)) for name in stage.average])
            network = Network.from_weights(replace(mean, config=self.learner.network.config))
        return Learner(network, self.config.optimizer, self._accelerator)

    def _finish(self, stage: ThresholdStage | StoreStage) -> None:
        if not self.leads:
            return
        weights = Weights.load(self.weights_path) if self.weights_path.exists() else self._weights()
        if isinstance(stage, StoreStage):
            stored_as(weights, stage.store).save(self.weights_path)
        else:
            with_thresholds(weights, self._answers(weights, stage.thresholds)).save(self.weights_path)

    def _validate(self) -> None:
        """Score the EMA, and keep it as the weights file if it is the best so far."""
        if not (self.config.validation and self.leads):
            return
        weights = self._weights()
        scores = average_precisions(self._answers(weights, self.config.validation), weights.config.classes)
        mean = float(np.mean(list(scores.values()) or 0))
        if self.progress.best is None or mean >= self.progress.best:
            replace(weights, scores={"validation: mean, VOC07": round(mean, 2)}).save(self.weights_path)
            self.progress.best = mean
        if self._journal:
            self._journal.note(self.step, validation_map=mean)
        self.on_validation(scores)

    def _answers(self, weights: Weights, sources: tuple[SourceConfig, ...]) -> Answers:
        device = str(self._accelerator.device).replace("cpu:0", "cpu")  # as Accelerate calls it under torchrun
        engine = {"engine": "torch", "device": device, "threads": self._threads.count}
        with torch.random.fork_rng(devices=[]):
            return answers(weights, self._store.drives(*sources), self.config.ignore, **engine)

    def _weights(self) -> Weights:
        return self.learner.ema.network.to_weights(self.command)
