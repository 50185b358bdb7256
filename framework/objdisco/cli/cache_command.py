"""`objdisco cache [clear]`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from objdisco.cli import runs_dir
from objdisco.cli.options import options
from objdisco.engine.cache import Cache


def cache(arguments: Sequence[str]) -> int:
    given = options([argument for argument in arguments if argument != "clear"], ("runs_dir", "cache_dir"))
    folder = Path(given.get("cache_dir") or Path(given.get("runs_dir") or runs_dir.in_use()) / "cache").expanduser()
    if "clear" in arguments:
        print(f"Removed {Cache(folder).shrink(0) / 1e6:.1f} MB from {folder}.")
        return 0
    sizes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for entry in Cache(folder).entries():
        sizes[entry.section] += entry.size
        counts[entry.section] += 1
    for section, size in sizes.most_common():
        print(f"{section:<24}{counts[section]:>9} entries{size / 1e6:>11.1f} MB")
    print(f"{folder} holds {sizes.total() / 1e6:.1f} MB. To empty it, add: clear")
    return 0
