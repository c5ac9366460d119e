"""The same jobs on a Ray cluster, one task a source. Its machines need this package, and the same paths."""

import functools
import logging
import socket
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from vodet_ros.core.errors import ConfigError, VodetError
from vodet_ros.jobs.batch import Job, Outcome
from vodet_ros.jobs.detect import Options

_CONNECT_S = 10
_load = functools.lru_cache(1)(Options.load)
"""Ray keeps a worker from task to task, and so its model."""


def run_on_ray(
    jobs: Sequence[Job], address: str, device: str, engine: str, threads: int
) -> Generator[tuple[Job, Outcome], None, None]:
    try:
        import ray
    except ModuleNotFoundError:
        raise ConfigError("--ray needs Ray. Run `pip install '.[ray]'` in the checkout.") from None
    try:
        head = urlsplit(address if "//" in address else f"//{address}")
        if head.port:  # Ray would go on trying a closed port for a quarter of an hour
            socket.create_connection((head.hostname, head.port), _CONNECT_S).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise ConfigError(f"--ray {address}: cannot join it ({cause}). Give the head's HOST:PORT.") from None
    running = {}
    try:
        task = ray.remote(num_cpus=threads, num_gpus=int(device.startswith("cuda")))(_run)
        running = {task.remote(_anywhere(job), device, engine, threads): job for job in jobs}
        while running:
            (done,), _ = ray.wait(list(running))
            job = running.pop(done)
            try:
                outcome = ray.get(done)
            except ray.exceptions.RayError as error:
                outcome = f"{job.source}: its Ray task failed: {str(error).strip().splitlines()[-1]}"
            yield job, outcome
    finally:
        for unfinished in running:
            ray.cancel(unfinished)
        ray.shutdown()


def _anywhere(job: Job) -> Job:
    """A worker has another working folder."""
    model = Path(job.options.model).expanduser()
    options = replace(job.options, model=str(model.absolute())) if model.is_file() else job.options
    return replace(job, source=job.source.absolute(), out=job.out.absolute(), options=options)


def _run(job: Job, device: str, engine: str, threads: int) -> Outcome:
    try:
        detector = _load(job.options, device, engine, threads)
    except VodetError as error:
        return f"{job.source}: {error}"
    if detector.weights_digest != job.weights_digest:
        return f"{job.source}: its worker has other weights for {job.options.model}. Install one release everywhere."
    return job.run(detector)
