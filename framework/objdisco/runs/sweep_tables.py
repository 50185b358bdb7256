"""A sweep's table for a paper, in Markdown and LaTeX."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from objdisco.base.files import write_whole
from objdisco.runs.sweep import Row, Sweep

_LATEX_SYMBOLS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "\\": r"\textbackslash{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_CAPTION = (
    "Mean and sample standard deviation over the runs of each setting. The best mean of each metric is in bold. "
    "Seconds are wall time, and leave out the stages that a run took from the cache."
)


@dataclass(frozen=True)
class _Style:
    escaped: Callable[[str], str]
    plus_minus: str
    bold: str


_MARKDOWN = _Style(lambda text: re.sub(r"[\\`*|<>\[\]$~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text), " ± ", "**{}**")
_LATEX = _Style(lambda text: text.translate(str.maketrans(_LATEX_SYMBOLS)), r" $\pm$ ", r"\textbf{{{}}}")


def write_paper_tables(sweep: Sweep) -> None:
    n_text = len(_labels(sweep)[0])
    head, *body = _cells(sweep, _MARKDOWN)
    rule = ["---"] * n_text + ["---:"] * (len(head) - n_text)
    lines = [f"| {' | '.join(cells)} |" for cells in (head, rule, *body)]
    write_whole(sweep.folder / "sweep.md", "\n".join([*lines, "", _CAPTION, ""]).encode(errors="replace"))

    head, *body = _cells(sweep, _LATEX)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        f"% {_CAPTION}",
        rf"\begin{{tabular}}{{{'l' * n_text}{'r' * (len(head) - n_text)}}}",
        r"\toprule",
        rf"{' & '.join(head)} \\",
        r"\midrule",
        *(rf"{' & '.join(cells)} \\" for cells in body),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    write_whole(sweep.folder / "sweep.tex", "\n".join([*lines, ""]).encode(errors="replace"))


def _labels(sweep: Sweep) -> list[list[str]]:
    """The heading, then for each row the value of each factor, and which data it had if the factors do not tell."""
    factors = [key for key in sweep.varied if key != "seed"]
    table = [factors, *([row.factors.get(key, "") for key in factors] for row in sweep.rows)]
    if len({row.data for row in sweep.rows if row.data}) > 1:
        digests = ["data digest", *(row.data[:8] for row in sweep.rows)]
        return [[*cells, digest] for cells, digest in zip(table, digests, strict=True)]
    return table


def _cells(sweep: Sweep, style: _Style) -> list[list[str]]:
    head, *labels = _labels(sweep)
    table = [[style.escaped(text) for text in (*head, *sweep.metrics, "seconds", "runs")]]
    for row, values in zip(sweep.rows, labels, strict=True):
        scores = [_score(sweep, row, metric, style) for metric in sweep.metrics]
        runs = f"{len(row.finished)} ({row.n_failed} failed)" if row.n_failed else str(len(row.finished))
        table.append([*map(style.escaped, values), *scores, _rounded(row.seconds(), 1, style), runs])
    return table


def _score(sweep: Sweep, row: Row, metric: str, style: _Style) -> str:
    if (summary := row.summary(metric)) is None:
        return "-"
    means = [other[0] for rival in sweep.rows if rival.data == row.data and (other := rival.summary(metric))]
    decimals = 3 if max(map(abs, means)) < 10 else 1
    best = min(means) if metric in sweep.lower_is_better else max(means)
    text = _rounded(summary, decimals, style)
    is_best = round(summary[0], decimals) == round(best, decimals)
    return style.bold.format(text) if is_best and len({round(mean, decimals) for mean in means}) > 1 else text


def _rounded(summary: tuple[float, float | None] | None, decimals: int, style: _Style) -> str:
    return style.plus_minus.join(f"{value:.{decimals}f}" for value in summary or () if value is not None) or "-"
