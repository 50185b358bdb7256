"""What a sweep leaves beside its jobs: the ranked table and the overlaid curves."""

import csv
from collections import defaultdict
from dataclasses import replace

from objdisco.base.files import whole_file
from objdisco.data.figures import Curve, plot_curves
from objdisco.runs.sweep import TABLE, Sweep

_MAX_OVERLAID = 12


def write_overlays(sweep: Sweep) -> None:
    """One plot per kind of curve and data set, with the first seed of each of the best rows."""
    data_sets = list(dict.fromkeys(row.data for row in sweep.rows if row.finished))
    for number, data in enumerate(data_sets, start=1):
        plots: dict[str, list[Curve]] = defaultdict(list)
        for row in [row for row in sweep.rows if row.data == data][:_MAX_OVERLAID]:
            curves = row.finished[0][0].curves()
            for curve in curves:
                # Where a run has a curve per class, each class gets a plot of its own.
                is_one_of_many = sum(other.name == curve.name for other in curves) > 1
                name = f"{curve.name}_{curve.series}" if is_one_of_many else curve.name
                plots[name].append(replace(curve, label=f"{row.name}: {curve.label}"))
        for name, overlaid in plots.items():
            stem = "".join(letter if letter.isalnum() else "_" for letter in name)
            path = sweep.folder / "figures" / f"{stem}{f'_data{number}' if len(data_sets) > 1 else ''}.png"
            plot_curves(overlaid).save(path)
            sweep.figures.append(path)


def write_table(sweep: Sweep) -> None:
    reported = (name for row in sweep.rows for _, record in row.finished for name in record.metrics)
    metrics = list(dict.fromkeys([*sweep.metrics, *reported]))
    with whole_file(sweep.folder / TABLE) as path, path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        columns = [f"{name}_{part}" for name in metrics for part in ("mean", "std")]
        writer.writerow(["setting", "data", "finished", "failed", *columns])
        for row in sweep.rows:
            values = [value for name in metrics for value in row.summary(name) or (None, None)]
            writer.writerow([row.name, row.data, len(row.finished), row.n_failed, *values])
