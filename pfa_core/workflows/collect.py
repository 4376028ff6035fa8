"""``collect``: the results of many scenes, reviewed or not, to one file."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pfa_core.base.errors import OutputError, ResultError
from pfa_core.base.files import atomic
from pfa_core.base.progress import Progress, silent
from pfa_core.base.survey import Survey
from pfa_core.outputs.vectors import JOINT_WRITERS, read_geojson


@dataclass(frozen=True)
class Collection:
    """``sources`` are the files that were used, one a scene, and ``reviewed`` is how many came from a review page."""

    output: str
    ships: int
    sources: list[str]
    reviewed: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _files(path: Path) -> list[Path]:
    files = sorted(path.glob("[!.]*.geojson")) if path.is_dir() else [path]
    if not files:
        raise ResultError(f"{path} holds no .geojson file.")
    return files


def _place(survey: Survey) -> str:
    """What two results share if they hold the same ships: the scene's file, and the area of interest."""
    scene, settings = survey.provenance["scene"], survey.provenance["settings"]
    return json.dumps([scene["name"], scene["time"], settings["inputs"][:1], settings["aoi"]])


def _best(versions: dict[Path, Survey]) -> Path:
    """Of the results for one scene, the reviewed one."""
    first, *others = [path for path, survey in versions.items() if survey.reviewed] or versions
    if rival := next((path for path in others if versions[path].ships != versions[first].ships), None):
        raise ResultError(f"{first} and {rival} give different ships for one scene: leave one of them out.")
    return first


def collect(
    results: str | Path | Sequence[str | Path], output: str | Path, *, progress: Progress = silent
) -> Collection:
    """Join GeoJSON files from ``detect`` or its review page, or folders of them, into one GeoPackage, CSV or KML.

    A scene's reviewed result takes the place of its first one.
    """
    output, given = Path(output), [results] if isinstance(results, str | Path) else results
    if output.suffix.lower() not in JOINT_WRITERS:
        raise OutputError(f"Cannot collect into {output}: end its name in one of {', '.join(JOINT_WRITERS)}.")
    if not (files := [file for path in given for file in _files(Path(path))]):
        raise ResultError("Name at least one result.")
    scenes: dict[str, dict[Path, Survey]] = defaultdict(dict)
    for done, path in enumerate(files, 1):
        survey = read_geojson(path)
        scenes[_place(survey)][path] = survey
        progress("Reading", done, len(files))
    chosen = {(path := _best(versions)): versions[path] for versions in scenes.values()}
    surveys = list(chosen.values())
    with atomic(output, keep_earlier=True) as scratch:
        JOINT_WRITERS[output.suffix.lower()](surveys, scratch)
    ships, reviewed = sum(len(each.ships) for each in surveys), sum(each.reviewed for each in surveys)
    return Collection(str(output), ships, list(map(str, chosen)), reviewed)
