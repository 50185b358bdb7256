"""What the readers of formats with named splits share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from objdisco import DatasetReader, Fraction, ObjdiscoError, Sample, unknown
from objdisco_plugins.datasets.splitting import split_by_content
from objdisco_plugins.datasets.text import LARGE_FILE_MB, at_line, numbered_lines

_VALIDATION = ("val", "valid", "validation")

Split = Callable[[], Iterable[Sample]]
"""Reads a split's labels, which is left undone for the splits that a run does not use."""


@dataclass(kw_only=True)
class SplitReader(DatasetReader):
    """`a+b` joins two splits, and `all` is every image. `test_fraction` holds out part of `train` for `test`."""

    root: Path
    train: str = "train"
    test: str = "val"
    test_fraction: Fraction = 0.0

    def choose(
        self, splits: Mapping[str, Split], everything: Split, notes: list[str]
    ) -> tuple[tuple[Sample, ...], tuple[Sample, ...]]:
        """The training and test samples."""
        train, test = self.train, self.test
        if len(splits) < 2:  # as labelling tools export them
            train, test = ("all" if train == "train" else train), ("all" if test == "val" else test)
            if train == test == "all" and not self.test_fraction:
                notes.append("There is no split, so all images are fitted and predicted. See data.test_fraction.")
        elif test == "val" and not _spelt(test, splits) and _spelt("test", splits) and not self.test_fraction:
            test = "test"
            notes.append("There is no split called val, so test is predicted.")
        available = {"all": everything, **splits}
        samples = _joined("data.train", train, available)
        if self.test_fraction:
            return split_by_content(samples, self.test_fraction, self.split_seed)
        return samples, samples if test == train else _joined("data.test", test, available)


def _joined(key: str, wanted: str, splits: Mapping[str, Split]) -> tuple[Sample, ...]:
    samples: dict[str, Sample] = {}
    for part in wanted.split("+"):
        found = _spelt(part, splits)
        if len(found) != 1:
            raise unknown(f"split for {key}:", part, splits)
        samples |= {sample.file_name: sample for sample in splits[found[0]]()}
    if not samples:
        raise ObjdiscoError(f"{key}={wanted} holds no image.")
    return tuple(samples.values())


def _spelt(wanted: str, splits: Mapping[str, Split]) -> list[str]:
    """`val` also finds `valid`, `Validation` and `val2017`."""
    spellings = _VALIDATION if wanted in _VALIDATION else (wanted,)
    return [wanted] if wanted in splits else [name for name in splits if name.lower().rstrip("0123456789") in spellings]


def listed_images(path: Path, find: Callable[[str], str | None]) -> Sequence[str]:
    """The images in a text file that has one on each line."""
    names = []
    for number, entry in numbered_lines(path, LARGE_FILE_MB):
        with at_line(path, number):
            if (name := find(entry)) is None:
                raise ValueError(f"there is no image '{entry}'")
        names.append(name)
    return names
