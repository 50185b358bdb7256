"""The closing summary of a run or a sweep."""

from dataclasses import dataclass
from pathlib import Path

from objdisco import Observer, Run, Sweep, hookimpl
from objdisco_plugins.observers.console import command, console, printable

_MAX_TOPICS_SHOWN = 12


@dataclass
class Summary(Observer):
    """Prints the headline metrics, where the results are, and what to run next."""

    name = "summary"
    observes_evaluations = True

    @hookimpl(trylast=True)
    def objdisco_run_end(self, run: Run) -> None:
        metrics = [f"{name} {run.metrics[name]:.3f}" for name in run.headline]
        if run.job is not None:
            console().print(printable(f"{run.job.name}: {', '.join(metrics) or 'finished'}"))
            return
        is_evaluation = run.pipeline is None
        lines = [f"Scored {run.n_predicted} images." if is_evaluation else _what_was_found(run)]
        if metrics and run.measured_on:
            lines.append(run.measured_on.description)
        lines += [f"  {metric}" for metric in metrics]
        if run.skipped:
            first = run.skipped[0]
            lines.append(f"Skipped {len(run.skipped)} (see skipped.json), such as {first.file_name}: {first.reason}")
        lines += ["", f"Results: {run.folder.path}"]
        if (report := run.folder.path / "report.html").exists():
            lines.append(f"Report:  {report}")
        lines += [f"Compare: {_ui_command(run.settings.runs_dir)}"] if is_evaluation else ["", *_next_steps(run)]
        console().print(printable("\n".join(lines)))

    @hookimpl(trylast=True)
    def objdisco_sweep_end(self, sweep: Sweep) -> None:
        if not sweep.rows:
            return
        data_sets = list(dict.fromkeys(row.data for row in sweep.rows if row.data))
        table = [["setting", "data", "runs", "failed", *sweep.metrics]]
        for row in sweep.rows:
            cells = [_mean_and_spread(row.summary(metric)) for metric in sweep.metrics]
            table.append([row.name, row.data[:8] or "-", str(len(row.finished)), str(row.n_failed), *cells])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
        lines += dict.fromkeys(record.measured_on for _, record in sweep.jobs() if record.measured_on)
        if len(data_sets) > 1:
            lines.append("Rows with different data are ranked apart, and cannot be compared.")
        lines += ["", f"Results: {sweep.folder}", f"Compare: {_ui_command(sweep.settings.runs_dir)}"]
        console().print(printable("\n".join(["", *lines])))


def _mean_and_spread(summary: tuple[float, float | None] | None) -> str:
    if summary is None:
        return "-"
    return f"{summary[0]:.3f}" + ("" if summary[1] is None else f" +/- {summary[1]:.3f}")


def _what_was_found(run: Run) -> str:
    assert run.pipeline is not None
    topics = run.pipeline.topic_set
    shown = [
        f"{topics.names[topic]}{'' if topics.is_thing[topic] else ' (background)'} {count}"
        for topic, count in run.images_per_topic.most_common(_MAX_TOPICS_SHOWN)
    ]
    more = ", ..." if len(run.images_per_topic) > _MAX_TOPICS_SHOWN else ""
    seconds = sum(run.stage_seconds.values())
    return f"Predicted {run.n_predicted} images in {seconds:.1f} s. Images per topic: {', '.join(shown)}{more}"


def _next_steps(run: Run) -> list[str]:
    data, settings = run.config["data"], run.settings
    plugins = [f"plugins=[{','.join(map(str, settings.plugins))}]"] if settings.plugins else []
    steps = [
        ("check the objects", command("review", run.folder.path)),
        ("export the objects", command("export", run.folder.path)),
        ("apply it to new images", command("predict", run.folder.model, "FOLDER", *plugins)),
        ("compare runs", _ui_command(settings.runs_dir)),
    ]
    if data["name"] == "demo":
        steps.insert(0, ("try your own images", command("FOLDER")))
    return ["Next:", *(f"  {purpose:<23} {line}" for purpose, line in steps)]


def _ui_command(runs_dir: Path) -> str:
    return command("ui") if runs_dir == Path("runs") else command("ui", f"runs_dir={runs_dir}")
