"""Carries the messages of a distributed fit through a Dask client."""

from __future__ import annotations

from typing import Any, Self
from weakref import WeakSet

# The most replies that one task, or the driver, adds up.
FAN_IN = 8


class Tasks:
    """Submits tasks to a client, and releases their results at the end of a `with` block.

    A traceback keeps its frames' futures alive, and so would keep their data on the workers.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._futures: WeakSet[Any] = WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for future in list(self._futures):
            future.release()

    def _track(self, futures: list[Any]) -> list[Any]:
        self._futures.update(futures)
        return futures

    def compute(self, frame: Any) -> list[Any]:
        return self._track(self._client.compute(frame.to_delayed()))

    def map(self, function: Any, *arguments: Any, **keywords: Any) -> list[Any]:
        return self._track(self._client.map(function, *arguments, **keywords, pure=False))

    def submit(self, function: Any, *arguments: Any) -> Any:
        return self._track([self._client.submit(function, *arguments, pure=False)])[0]

    def gather(self, futures: list[Any]) -> Any:
        return self._client.gather(futures)


def _call(partition: Any, method: str, *arguments: Any) -> Any:
    return getattr(partition, method)(*arguments)


class Cluster:
    """Carries the core's messages as Dask tasks. Each is pure, so Dask may run it again."""

    def __init__(self, tasks: Tasks, partitions: list[Any], rows: int) -> None:
        self._tasks = tasks
        self._partitions = partitions
        self.rows = rows

    def _on_each(self, method: str, message: bytes) -> list[Any]:
        count = len(self._partitions)
        return self._tasks.map(_call, self._partitions, [method] * count, [message] * count)

    def _on_one(self, index: int, method: str, message: bytes, replies: list[Any]) -> Any:
        partition = self._partitions[index % len(self._partitions)]
        return self._tasks.submit(_call, partition, method, message, replies)

    def ask(self, request: bytes) -> Any:
        replies, span = self._on_each("answer", request), 1
        while len(replies) > FAN_IN:
            starts = range(0, len(replies), FAN_IN)
            replies = [
                self._on_one(start * span, "merge", request, replies[start : start + FAN_IN])
                for start in starts
            ]
            span *= FAN_IN
        return self._tasks.gather(replies)

    def advance(self, message: bytes) -> None:
        self._partitions = self._on_each("advance", message)

    def finish(self, jobs: list[tuple[bytes, bytes]]) -> Any:
        return self._tasks.gather(
            [
                self._on_one(index, "finish", job, self._on_each("answer", export))
                for index, (export, job) in enumerate(jobs)
            ]
        )
