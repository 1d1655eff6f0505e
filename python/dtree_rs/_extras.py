"""Optional dependencies."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra provides it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this feature needs {module}: install dtree_rs with its '{extra}' extra, "
            f'as in pip install ".[{extra}]"',
            name=error.name,
        ) from error
