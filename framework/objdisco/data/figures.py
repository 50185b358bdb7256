"""Figures and curves that components offer to the run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from objdisco.base.aliases import Array

if TYPE_CHECKING:
    import matplotlib.figure

_MAX_CURVE_POINTS = 500
# Okabe and Ito's colours first, which readers with colour blindness can tell apart.
_PALETTE = (
    "d55e00 009e73 0072b2 e69f00 cc79a7 56b4e9 f0e442 8c564b 9467bd 17becf bcbd22 e6194b "
    "3cb44b 4363d8 f032e6 469990 9a6324 800000 aaffc3 000075 ffd8b1 808000 dcbeff 7f7f7f"
)


@dataclass(frozen=True, eq=False)
class Figure:
    """Saved as `figures/NAME.png`. One that shows the user's images, or names them, stays off remote stores."""

    name: str
    canvas: matplotlib.figure.Figure
    shows_images: bool = True

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        self.canvas.savefig(path, dpi=100, pil_kwargs={"compress_level": 3})


@dataclass(frozen=True)
class Curve:
    """A line in the unit square. Curves of one `name` share a plot, and `label` tells them apart.

    A label such as "cow (AP 0.41)" puts its figure in brackets: sweeps match curves by what comes before.
    """

    name: str
    label: str
    x_label: str
    y_label: str
    x: list[float]
    y: list[float]

    @property
    def series(self) -> str:
        return self.label.partition(" (")[0]

    @classmethod
    def of(cls, name: str, label: str, axes: tuple[str, str], x: Array, y: Array) -> Curve:
        """A curve thinned to a bounded number of points."""
        kept = np.linspace(0, len(x) - 1, min(len(x), _MAX_CURVE_POINTS)).round().astype(int)
        return cls(name, label, *axes, np.round(x[kept], 4).tolist(), np.round(y[kept], 4).tolist())


def topic_colours(n_topics: int) -> Array:
    """(n_topics, 3) uint8 RGB: a topic has the same colour in every figure."""
    palette = np.frombuffer(bytes.fromhex(_PALETTE), np.uint8).reshape(-1, 3)
    return np.asarray(palette[np.arange(n_topics) % len(palette)])


def subplots(
    rows: int, columns: int, cell: tuple[float, float], solve_layout: bool = True
) -> tuple[matplotlib.figure.Figure, Any]:
    """A canvas, and its (rows, columns) array of axes, each `cell` inches wide and high. It opens no window.

    Solving the layout makes room for ticks and labels. It is slow, and a grid of pictures does not need it.
    """
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas(figsize=(columns * cell[0], rows * cell[1]), layout="constrained" if solve_layout else None)
    if not solve_layout:
        canvas.subplots_adjust(0.005, 0.005, 0.995, 1 - 0.3 / (rows * cell[1]), 0.03, 0.2)
    return canvas, canvas.subplots(rows, columns, squeeze=False)


def plots_of(curves: Sequence[Curve]) -> Iterator[Figure]:
    """One plot for each name among the curves."""
    for name in dict.fromkeys(curve.name for curve in curves):
        yield plot_curves([curve for curve in curves if curve.name == name])


def plot_curves(curves: Sequence[Curve]) -> Figure:
    """Overlay curves of one name."""
    canvas, ((axes,),) = subplots(1, 1, (5.2, 4.4))
    for curve, colour in zip(curves, topic_colours(len(curves)) / 255, strict=True):
        axes.plot(curve.x, curve.y, label=curve.label, color=colour)
    axes.set(xlabel=curves[0].x_label, ylabel=curves[0].y_label, xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    axes.grid(alpha=0.3)
    for text in axes.legend(fontsize="small", ncols=1 + len(curves) // 13).get_texts():
        text.set_parse_math(False)
    return Figure(curves[0].name, canvas, shows_images=False)
