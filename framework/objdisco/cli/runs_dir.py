"""Where runs go when `runs_dir` is not set."""

from collections.abc import Iterable
from pathlib import Path

DEFAULT = Path("runs")


def away_from(roots: Iterable[str]) -> Path | None:
    """Another place for the runs, if the default lies among the user's images, as with `objdisco .`."""
    inside = any(DEFAULT.resolve().is_relative_to(Path(root).expanduser().resolve()) for root in roots)
    return _in_user_data() if inside else None


def in_use() -> Path:
    """The place that earlier commands in this folder have used."""
    return _in_user_data() if not DEFAULT.is_dir() and _in_user_data().is_dir() else DEFAULT


def _in_user_data() -> Path:
    import platformdirs

    return platformdirs.user_data_path("objdisco") / DEFAULT
