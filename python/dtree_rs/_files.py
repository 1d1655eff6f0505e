"""Writing a file all at once or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

_MAX_LINKS = 40
# On Windows a file keeps the permissions of the folder that it was made in, even once it is moved.
_TEMPORARY_FOLDER_MODE = 0o777 if os.name == "nt" else 0o700


def descriptor_named_by(path: str | os.PathLike[str]) -> int | None:
    """The open file descriptor that a path such as /dev/stdout or /dev/fd/3 stands for."""
    link, descriptors = Path(path), os.path.realpath("/dev/fd")
    for _ in range(_MAX_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == descriptors:
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only if the block succeeds.

    A pipe, a device or an open descriptor is written to instead, and never replaced.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        yield path
    elif path.exists() and (descriptor := descriptor_named_by(path)) is not None:
        # Opening the path anew would lose the descriptor's position and its append mode.
        with TemporaryDirectory(prefix="dtree-") as scratch:
            yield (temporary := Path(scratch, path.name))
            with temporary.open("rb") as written, open(descriptor, "wb", closefd=False) as stream:
                shutil.copyfileobj(written, stream)
    else:
        target = path.resolve()
        with _folder_beside(target) as folder:
            yield (temporary := folder / target.name)
            with temporary.open("r+b") as finished:
                os.fsync(finished.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)


@contextmanager
def _folder_beside(target: Path) -> Iterator[Path]:
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"there is no folder {str(target.parent)!r} to write {target.name!r} in"
        )
    folder = target.with_name(f".dtree-{uuid4().hex[:12]}")
    folder.mkdir(_TEMPORARY_FOLDER_MODE)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)
