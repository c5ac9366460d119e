"""Overlapping the reading of a recording with the work on it."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

T = TypeVar("T")
_DEPTH = 3


@contextmanager
def read_ahead(items: Generator[T, None, None]) -> Iterator[Iterator[T]]:
    """The same items and errors in the same order, made a few ahead in another thread."""

    def take() -> Iterator[T]:
        coming = deque(reader.submit(next, items, None) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, items, None))
            yield item

    with closing(items), ThreadPoolExecutor(1) as reader:
        yield take()
