"""An ablation's results: the stored record, the paper's Table 3, and each module's effect against seed noise."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from pfa_core.base.architecture import MODULES, Architecture
from pfa_core.base.errors import OutputError
from pfa_core.base.files import write_json
from pfa_core.base.formats import check_format, stamp
from pfa_core.outputs.plots import plot_points
from pfa_core.outputs.tables import MEASURES, Table, thousands

RESULTS = "ablation.json"
_TITLES = {"dadh": "DADH", "bifpn": "BiFPN", "pfa": "C2f-PFA"}
_STUDENT_95 = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 10: 2.23, 16: 2.12, 30: 2.04, 120: 1.98}


def _spread(values: list[float | None], factor: float = 100) -> str:
    if None in values:
        return "n/a"
    scaled = factor * np.array(values)
    return f"{scaled.mean():.1f}" + (f" ± {scaled.std(ddof=1):.1f}" if len(values) > 1 else "")


@dataclass(frozen=True)
class Ablation:
    """``runs`` has one entry a trained model: its ``modules``, ``seed``, scores as fractions, size and latency."""

    modules: list[str]
    settings: dict[str, Any]
    data_digest: str
    split: str
    runs: list[dict[str, Any]]
    folder: str = ""

    @property
    def variants(self) -> dict[tuple[str, ...], list[dict[str, Any]]]:
        """The runs of each combination, in the order of the paper's rows."""
        grouped = defaultdict(list)
        for run in sorted(self.runs, key=lambda r: (len(r["modules"]), [*map(MODULES.index, r["modules"])], r["seed"])):
            grouped[tuple(run["modules"])].append(run)
        return grouped

    def effect(self, module: str, measure: str) -> dict[str, Any]:
        """The mean gain from switching ``module`` on, over every pair of variants that differ only in it.

        ``noise`` is the half-width of its 95% interval, from the variance between seeds pooled over the
        variants. It is None unless some variant has several seeds.
        """
        scores = {key: [run[measure] for run in runs] for key, runs in self.variants.items()}
        without = {key: tuple(name for name in key if name != module) for key in scores if module in key}
        pairs = [(scores[on], scores[off]) for on, off in without.items() if off in scores and None not in scores[on]]
        if not pairs:
            return {"gain": None, "noise": None, "exceeds_noise": None}
        gain = float(np.mean([np.mean(on) - np.mean(off) for on, off in pairs]))
        if not (freedom := sum(len(values) - 1 for values in scores.values())):
            return {"gain": gain, "noise": None, "exceeds_noise": None}
        variance = sum(np.var(values) * len(values) for values in scores.values()) / freedom
        error = np.sqrt(variance * sum(1 / len(on) + 1 / len(off) for on, off in pairs)) / len(pairs)
        noise = float(np.interp(freedom, list(_STUDENT_95), list(_STUDENT_95.values())) * error)
        return {"gain": gain, "noise": noise, "exceeds_noise": abs(gain) > noise}

    @property
    def effects(self) -> dict[str, dict[str, dict[str, Any]]]:
        return {module: {name: self.effect(module, name) for name in ("ap50", "ap50_95")} for module in self.modules}

    def table(self) -> Table:
        """Means, with the standard deviation between seeds."""
        rows = [
            [
                *("✓" if module in key else "-" for module in _TITLES),
                *(_spread([run[name] for run in runs]) for name in MEASURES),
                thousands(runs[0]["parameters"]),
                f"{runs[0]['gflop']:.1f}",
                _spread([run["latency_ms"] for run in runs], 1),
                len(runs),
            ]
            for key, runs in self.variants.items()
        ]
        return Table([*_TITLES.values(), *MEASURES.values(), "Parameters", "GFLOP", "Latency (ms)", "Seeds"], rows)

    def effects_table(self) -> Table:
        verdicts = {True: "exceeds seed noise", False: "within seed noise", None: "unknown: needs --seeds 2 or more"}
        rows = [
            [
                _TITLES[module],
                MEASURES[name],
                *("n/a" if effect[key] is None else round(100 * effect[key], 1) for key in ("gain", "noise")),
                verdicts[effect["exceeds_noise"]],
            ]
            for module, effects in self.effects.items()
            for name, effect in effects.items()
        ]
        return Table(["Module", "Measure", "Gain", "95% noise", "Verdict"], rows)

    def to_dict(self) -> dict[str, Any]:
        return stamp("ablation") | asdict(self) | {"effects": self.effects}

    def save(self) -> None:
        folder = Path(self.folder)
        write_json(folder / RESULTS, self.to_dict() | {"folder": ""})
        if self.runs:
            self.table().write(folder / "table")
            self.effects_table().write(folder / "effects")
            panels = {
                MEASURES[name]: {
                    Architecture(key).name: [100 * (run[name] or 0) for run in runs]
                    for key, runs in self.variants.items()
                }
                for name in ("ap50", "ap50_95")
            }
            plot_points(panels, folder / "ablation.png")


def open_ablation(folder: Path) -> Ablation:
    path = folder / RESULTS
    try:
        record = check_format(json.loads(path.read_bytes()), "ablation", path, OutputError)
        return replace(Ablation(**{field.name: record[field.name] for field in fields(Ablation)}), folder=str(folder))
    except (ValueError, KeyError) as error:
        raise OutputError(f"{path} is damaged ({error!r}): delete it to score the finished runs again.") from error
