"""How long work reports that it is moving."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with the task's name, the amount done and the amount in all."""


def silent(task: str, done: float, total: float) -> None:
    """The default: report nothing."""
