from types import SimpleNamespace

import pytest

from objdisco import Dataset, Evaluator, Sweep
from objdisco.runs.evaluation import Evaluation
from objdisco.runs.sweep import JobRecord
from objdisco.runs.sweep_tables import write_paper_tables


def ranked(folder, objective):
    jobs = [("a_b", 0, 0.5, 3), ("a_b", 1, 0.7, 3), ("'5% | c'", 0, 0.8, 40), ("'5% | c'", 1, None, None)]
    for number, (model, seed, ap, misses) in enumerate(jobs):
        metrics = {"ap/blossom": ap, "misses": misses}
        record = JobRecord((f"model={model}", f"seed={seed}"))
        if ap:
            record = JobRecord(record.overrides, None, "data", metrics, list(metrics), ["misses"], 2 + seed)
        (folder / str(number)).mkdir()
        record.write(folder / str(number))
    sweep = Sweep({}, SimpleNamespace(objective=objective), folder, ("model", "seed"))
    sweep.rank()
    return sweep


@pytest.mark.parametrize(("objective", "best"), [("ap/blossom", "5% | c"), ("misses", "a_b")])
def test_a_metric_ranks_as_it_declares(tmp_path, objective, best):
    assert ranked(tmp_path, objective).rows[0].factors == {"model": best}


@pytest.mark.parametrize(
    ("declared", "expected"), [(None, ["count_error", "ap/false oat"]), ((), []), (("miss",), ["miss/cow"])]
)
def test_directions_are_declared_or_read_from_whole_words(declared, expected):
    class Fixed(Evaluator):
        lower_is_better = declared
        start = update = lambda *_: None

        def finish(self):
            return dict.fromkeys(["count_error", "ap/blossom", "ap/false oat", "miss/cow"], 1)

    assert Evaluation([Fixed()], Dataset((), ()), None).finish().lower_is_better == expected


def test_the_tables_for_a_paper(tmp_path):
    write_paper_tables(ranked(tmp_path, None))
    assert (tmp_path / "sweep.md").read_text(encoding="utf-8").splitlines()[:4] == [
        "| model | ap/blossom | misses | seconds | runs |",
        "| --- | ---: | ---: | ---: | ---: |",
        r"| 5% \| c | **0.800** | 40.0 | 2.0 | 1 (1 failed) |",
        "| a_b | 0.600 ± 0.141 | **3.0 ± 0.0** | 2.5 ± 0.7 | 2 |",
    ]
    assert (tmp_path / "sweep.tex").read_text(encoding="utf-8").splitlines()[6:8] == [
        r"5\% \textbar{} c & \textbf{0.800} & 40.0 & 2.0 & 1 (1 failed) \\",
        r"a\_b & 0.600 $\pm$ 0.141 & \textbf{3.0 $\pm$ 0.0} & 2.5 $\pm$ 0.7 & 2 \\",
    ]
