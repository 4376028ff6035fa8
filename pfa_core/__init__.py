"""Find ships in SAR images with YOLO-PFA. Each function here matches a command of ``pfa``.

The functions load on first use, so that detection never imports torch and training never imports rasterio.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pfa_core.base.errors import PfaError

if TYPE_CHECKING:
    from pfa_core.workflows.ablate import ablate
    from pfa_core.workflows.collect import collect
    from pfa_core.workflows.demo import demo
    from pfa_core.workflows.detect import detect
    from pfa_core.workflows.detect_many import detect_many
    from pfa_core.workflows.evaluate import evaluate
    from pfa_core.workflows.export import export
    from pfa_core.workflows.info import info
    from pfa_core.workflows.prepare import prepare
    from pfa_core.workflows.train import train

__version__ = "0.2.0"
__all__ = [
    "PfaError",
    "ablate",
    "collect",
    "demo",
    "detect",
    "detect_many",
    "evaluate",
    "export",
    "info",
    "prepare",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"pfa_core.workflows.{name}"), name)
