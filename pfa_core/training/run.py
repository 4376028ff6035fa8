"""A run's folder: its settings, history, checkpoint and weights."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pfa_core.base.errors import OutputError, SettingsError
from pfa_core.base.files import check_writable, is_vacant, write_json, write_text
from pfa_core.training.settings import TrainSettings, given_settings, stored_settings


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold a folder against other processes. The hold ends with the process, however it ends."""
    check_writable(folder / ".lock")
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise OutputError(f"Another process is writing to {folder}: wait for it, or give another -o.") from error
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def best(self) -> Path:
        return self.folder / "best.safetensors"

    @property
    def last(self) -> Path:
        return self.folder / "last.safetensors"

    @property
    def teacher(self) -> Path:
        return self.folder / "teacher.safetensors"

    @property
    def self_labelled(self) -> Path:
        return self.folder / "self-labelled"

    @property
    def started(self) -> bool:
        return (self.folder / "settings.toml").is_file()

    @property
    def is_free(self) -> bool:
        """Whether the folder is empty, or holds only what a run leaves that is killed as it starts."""
        return is_vacant(self.folder) or [path.name for path in self.folder.glob("[!.]*")] == ["inputs.json"]

    def start(self, settings: TrainSettings, inputs: dict[str, Any]) -> None:
        """``inputs`` names the data set, and any weights, teacher and unlabelled images."""
        write_json(self.folder / "inputs.json", inputs)
        write_text(self.folder / "settings.toml", settings.to_toml())

    def inputs(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "inputs.json").read_bytes()))

    def settings(self, given: dict[str, Any]) -> TrainSettings:
        """The stored settings, which nothing in ``given`` may contradict."""
        stored = stored_settings(given_settings(self.folder / "settings.toml"))
        for name, value in given.items():
            if getattr(stored, name) != value:
                raise SettingsError(
                    f"{self.folder} was started with {name} = {getattr(stored, name)}, so it cannot resume with "
                    f"{value}. To train on from its weights, give them as --weights with a new -o."
                )
        return stored

    def write_history(self, history: list[dict[str, Any]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(key for row in history for key in row)), lineterminator="\n")
        writer.writeheader()
        writer.writerows(history)
        write_text(self.folder / "history.csv", text.getvalue())
