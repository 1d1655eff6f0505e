"""Forces one of the core's counting kernels, so that tests reach each with small tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

KERNELS = ("auto", "joint", "dense", "sparse", "sorted")

kernel: ContextVar[str] = ContextVar("kernel", default="auto")


@contextmanager
def forced_kernel(name: str) -> Iterator[None]:
    token = kernel.set(name)
    try:
        yield
    finally:
        kernel.reset(token)
