import csv
import json
import statistics

import pytest
import yaml

from command_line import QUICK_PIPELINE, objdisco
from objdisco_plugins.datasets.demo import write_scenes

LEAN = ("-m", *QUICK_PIPELINE, "observers=[summary]", "figures=false", "out=sweep")


def table(folder):
    with (folder / "sweep.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def metric(job, name):
    return json.loads((job / "metrics.json").read_text())[name]


def test_the_papers_models_are_ranked_over_seeds(tmp_path):
    arguments = "model=plsa,lla,lda,ctm", "seed=0,1", "data.n_images=24", "quantizer.n_words=50", "figures=false"
    done = objdisco("-m", *arguments, "hydra/launcher=joblib", "n_jobs=2", "out=sweep", cwd=tmp_path)
    rows = table(tmp_path / "sweep")
    assert {row["setting"] for row in rows} == {"model=plsa", "model=lla", "model=lda", "model=ctm"}
    means = [float(row["roc_auc_mean"]) for row in rows]
    assert means == sorted(means, reverse=True)
    seeds = [metric(tmp_path / "sweep" / job, "roc_auc") for job in "01"]
    (plsa,) = (row for row in rows if row["setting"] == "model=plsa")
    assert float(plsa["roc_auc_mean"]) == pytest.approx(statistics.mean(seeds))
    assert float(plsa["roc_auc_std"]) == pytest.approx(statistics.stdev(seeds))
    assert "+/-" in done.stdout
    assert "MLflow" not in done.stderr
    assert {path.name for path in (tmp_path / "sweep/figures").iterdir()} >= {"roc.png", "pr.png"}
    assert {yaml.safe_load(path.read_text())["n_jobs"] for path in tmp_path.glob("sweep/*/config.yaml")} == {1}


def test_jobs_that_run_together_compute_shared_stages_once(tmp_path):
    logged = (f"{kind}.control='{tmp_path.as_posix()}'" for kind in ("detector", "quantizer", "model"))
    objdisco(*LEAN, *logged, "model.level=5,6,7,8", "hydra/launcher=joblib", cwd=tmp_path)
    logs = (tmp_path / f"{step}.log" for step in ("detect", "fit_quantizer", "fit_model"))
    assert [len(log.read_text().split()) for log in logs] == [24, 1, 4]


def test_a_failed_job_is_counted_and_different_data_is_not_pooled(tmp_path):
    done = objdisco(*LEAN, "model.level=-1,8", "data.split_seed=0,1", cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert "the level is negative" in done.stderr
    rows = table(tmp_path / "sweep")
    assert [(row["finished"], row["failed"]) for row in rows] == [("1", "0")] * 2 + [("0", "1")] * 2
    assert rows[0]["data"] != rows[1]["data"]
    assert "cannot be compared" in done.stdout


def test_an_unfinished_sweep_is_resumed_and_another_is_refused_untouched(tmp_path):
    objdisco(*LEAN[:-1], "model.level=6,8", cwd=tmp_path)
    (folder,) = tmp_path.glob("runs/*sweep")
    expected = table(folder)
    for name in "sweep.csv", "1/predictions.json":
        (folder / name).unlink()

    def files(root):
        return {path: path.stat().st_mtime_ns for path in root.rglob("*")}

    before, kept = files(folder), files(folder / "0")
    refused = objdisco(*LEAN[:-1], "model.level=1,2,3", f"out={folder}", cwd=tmp_path, check=False)
    assert "another sweep" in refused.stderr
    assert files(folder) == before
    objdisco(*LEAN[:-1], "model.level=6,8", f"out={folder}", "n_jobs=1", cwd=tmp_path)
    assert table(folder) == expected
    assert files(folder / "0") == kept


def test_a_swept_components_keys_are_checked_against_each_choice(tmp_path):
    done = objdisco(*LEAN, "model=threshold,plsa", "model.level=6,8", cwd=tmp_path, check=False)
    assert "parameter of model 'plsa': 'level'" in done.stderr
    finished = {row["setting"] for row in table(tmp_path / "sweep") if row["finished"] == "1"}
    assert finished == {"model=threshold model.level=6", "model=threshold model.level=8"}


def test_a_misspelt_objective_is_named_and_the_results_are_kept(tmp_path):
    done = objdisco(*LEAN, "model.level=0,8", "objective=roc_acu", cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert "'roc_acu'" in done.stderr
    assert [row["finished"] for row in table(tmp_path / "sweep")] == ["1", "1"]


def test_a_sweep_over_folders_writes_nothing_among_the_images(tmp_path):
    for name in "here", "My Photos, 1":
        write_scenes(tmp_path / name, 6, ("cat",))
    here, home = tmp_path / "here", dict.fromkeys(("HOME", "XDG_DATA_HOME"), str(tmp_path / "home"))
    before = set(here.rglob("*"))
    lean = [argument for argument in LEAN[:-1] if not argument.startswith("data.")]
    done = objdisco(*lean, "data=folder", "data.root=.,'../My Photos, 1'", cwd=here, env=home)
    assert done.stdout.count("data.root=") == 4  # each job's line, and its row
    assert set(here.rglob("*")) == before
    assert "descriptor" in objdisco("cache", cwd=here, env=home).stdout


def test_an_optimising_sweeper_gets_the_objective_and_survives_failures(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = "hydra/sweeper=optuna", "hydra.sweeper.direction=maximize", "hydra.sweeper.n_trials=6"
    search += "hydra.sweeper.sampler.seed=1", "model.level=choice(-1,0,8)", "objective=roc_auc"
    objdisco(*LEAN, *search, cwd=tmp_path, check=False)
    best = yaml.safe_load((tmp_path / "sweep/optimization_results.yaml").read_text())
    rows = table(tmp_path / "sweep")
    assert best["best_params"] == {"model.level": 8}
    assert rows[0]["setting"] == "model.level=8"
    assert best["best_value"] == pytest.approx(float(rows[0]["roc_auc_mean"]))
    assert sum(int(row["failed"]) for row in rows) > 0
    assert sum(int(row["failed"]) + int(row["finished"]) for row in rows) == 6


def test_an_optimising_sweeper_tunes_on_a_validation_split(tmp_path, real_data):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    data = "data=msrc", f"data.root={real_data / 'msrc2'}", "data.test=val", "evaluators=[segmentation]"
    search = "hydra/sweeper=optuna", "hydra.sweeper.direction=maximize", "hydra.sweeper.n_trials=2"
    lean = [argument for argument in LEAN if not argument.startswith("data.")]
    objdisco(*lean, *data, *search, "model.level=range(1,9)", "objective=pixel_accuracy", cwd=tmp_path)
    best = yaml.safe_load((tmp_path / "sweep/optimization_results.yaml").read_text())
    assert best["best_value"] == max(metric(tmp_path / "sweep" / job, "pixel_accuracy") for job in "01")
    assert len(json.loads((tmp_path / "sweep/0/predictions.json").read_text())["images"]) == 59


@pytest.mark.parametrize(("extra", "named"), [((), "objective=roc_auc"), (("objective=roc_auc",), "negative")])
def test_an_optimiser_with_nothing_to_optimise_says_why(tmp_path, extra, named):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = "hydra/sweeper=optuna", "hydra.sweeper.n_trials=1", "model.level=choice(-1,-2)"
    done = objdisco(*LEAN, *search, *extra, cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert named in done.stderr
    assert "No trials" not in done.stderr


def test_submitit_launches_jobs_with_a_local_plugin(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    objdisco(*LEAN, "model.level=0,8", "hydra/launcher=submitit_local", cwd=tmp_path)
    rows = table(tmp_path / "sweep")
    assert [(row["setting"], row["finished"]) for row in rows] == [("model.level=8", "1"), ("model.level=0", "1")]


def test_the_first_papers_comparison_is_a_preset(tmp_path, real_data):
    objdisco("sweep=plsa_vs_lla", f"data.root={real_data / 'caltech_faces'}", "seed=0", *LEAN[-3:], cwd=tmp_path)
    assert [row["setting"] for row in table(tmp_path / "sweep")] == ["model=lla", "model=plsa"]


def test_the_second_papers_comparison_is_a_preset(tmp_path, real_data):
    objdisco("sweep=lda_vs_ctm", f"data.root={real_data / 'voc2006_sample'}", "seed=0", *LEAN[-3:], cwd=tmp_path)
    rows = table(tmp_path / "sweep")
    assert {(row["setting"], row["finished"]) for row in rows} == {("model=lda", "1"), ("model=ctm", "1")}
