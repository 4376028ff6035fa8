"""Writing results so that they are whole or absent, and never land on an earlier run."""

import filecmp
import itertools
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from pfa_core.base.errors import OutputError

log = logging.getLogger(__name__)


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    if blocker := next((parent for parent in path.parents if parent.is_file()), None):
        raise OutputError(f"Cannot write {path}: {blocker} is a file, not a folder.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pfa-", dir=path.parent) as folder:
            yield Path(folder) / path.name
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def atomic(path: Path, *, keep_earlier: bool = False) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder at; it becomes ``path`` only if the block succeeds.

    With ``keep_earlier``, a different file that is already at ``path`` is kept as ``NAME.~1~``, ``NAME.~2~``, ...
    """
    with _staging(path) as scratch:
        yield scratch
        if keep_earlier and path.is_file() and path.stat().st_size and not filecmp.cmp(scratch, path, shallow=False):
            backups = (path.with_name(f"{path.name}.~{number}~") for number in itertools.count(1))
            backup = shutil.copy2(path, next(name for name in backups if not name.exists()))
            log.warning("The earlier %s is kept as %s.", path, Path(backup).name)
        if scratch.is_dir() and path.is_dir():
            shutil.move(path, scratch.with_name(path.name + ".replaced"))
        scratch.replace(path)


def check_writable(path: Path) -> None:
    """Fail now, before any long work, if a file could not be written at ``path``."""
    if path.exists() and not path.is_file():
        raise OutputError(f"Cannot write {path}: it is a folder or a device.")
    with _staging(path) as scratch:
        scratch.touch()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, record: Any) -> None:
    write_text(path, json.dumps(record, indent=1, allow_nan=False) + "\n")


def numbered(path: Path) -> Iterator[Path]:
    """``path``, then ``path-2``, ``path-3`` and so on, keeping the suffix."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def unused(path: Path) -> Path:
    return next(candidate for candidate in numbered(path) if not candidate.exists())


def latest(path: Path) -> Path | None:
    """The highest-numbered of ``path``, ``path-2``, ... that exists."""
    found = {int(p.name.rpartition("-")[2]): p for p in path.parent.glob(f"{path.name}-*") if _has_number(p, path)}
    return found[max(found)] if found else path if path.exists() else None


def _has_number(candidate: Path, path: Path) -> bool:
    return candidate.name.removeprefix(f"{path.name}-").isdecimal()


def cache_folder() -> Path:
    """Where the coastline index and exported graphs are kept. All of it can be deleted and is then remade."""
    return Path(os.environ.get("PFA_CACHE") or user_cache_dir("pfa"))
