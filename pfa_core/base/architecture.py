"""Which network to build: the record that weights files and runs share."""

from collections.abc import Iterable
from dataclasses import dataclass

from pfa_core.base.errors import SettingsError

MODULES = ("dadh", "bifpn", "pfa")
STRIDES = (8, 16, 32)
BINS = 16


def parse_modules(modules: str | Iterable[str]) -> tuple[str, ...]:
    """Turn ``"bifpn,dadh"``, ``"none"`` or a list into module names in the paper's order."""
    names = modules.split(",") if isinstance(modules, str) else modules
    wanted = {name.strip().lower() for name in names} - {"", "none"}
    if unknown := sorted(wanted - set(MODULES)):
        raise SettingsError(f"Unknown module {unknown[0]!r}: choose from {', '.join(MODULES)}, or none.")
    return tuple(name for name in MODULES if name in wanted)


@dataclass(frozen=True)
class Architecture:
    """The paper's modules that are switched on, the class names, and what multiplies every layer's channels."""

    modules: tuple[str, ...] = MODULES
    classes: tuple[str, ...] = ("ship",)
    width: float = 1.0

    @property
    def name(self) -> str:
        """``YOLO-PFA`` with every module, else the baseline plus the modules that it has."""
        name = "YOLO-PFA" if self.modules == MODULES else "+".join(("baseline", *self.modules))
        return name if self.width == 1 else f"{name} at width {self.width:g}"
