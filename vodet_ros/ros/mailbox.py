"""The hand-over of frames from the executor's thread to the worker."""

import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Mailbox(Generic[T]):
    """Holds the latest item under each key, and serves the keys in the order in which they began to wait."""

    def __init__(self, max_keys: int) -> None:
        self._max_keys = max_keys
        self._waiting: dict[str, T] = {}
        self._changed = threading.Condition()
        self._closed = False
        self.dropped = 0

    def put(self, key: str, item: T) -> None:
        with self._changed:
            self.dropped += key in self._waiting
            self._waiting[key] = item
            if len(self._waiting) > self._max_keys:
                self._pop()
                self.dropped += 1
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[T]:
        """Blocks for each item, and ends when the mailbox is closed."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                item = self._pop()
            yield item

    def _pop(self) -> T:
        return self._waiting.pop(next(iter(self._waiting)))
