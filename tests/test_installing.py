"""The project and the example plugin, installed with pip into a clean environment, and run outside the checkout."""

import csv
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from command_line import objdisco

ROOT = Path(__file__).parents[1]


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """The interpreter of an environment that has only the wheel and its dependencies."""
    folder = tmp_path_factory.mktemp("clean")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    venv.create(folder / "venv", with_pip=True)
    python = folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        run(python, "-m", "pip", "install", "--no-compile", *folder.glob("*.whl"))
        yield python


def test_the_wheel_runs_the_demo(python, tmp_path):
    summary = run(python.with_name("objdisco"), cwd=tmp_path)
    (folder,) = tmp_path.glob("runs/*demo_lla_image")
    assert "synthetic" in summary
    assert folder.name in summary
    assert {path.name for path in folder.iterdir()} >= {
        *("config.yaml", "metrics.json", "predictions.json", "labelmaps", "skipped.json", "model", "report.html")
    }
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["roc_auc"] > 0.95
    assert metrics["corloc"] > 0.85
    assert (tmp_path / "runs/mlflow.db").exists()


def test_deep_needs_no_extra(python, tmp_path):
    objdisco("pipeline=deep", "data.n_images=4", "observers=[]", "out=run", cwd=tmp_path, python=python)
    assert json.loads((tmp_path / "run/predictions.json").read_bytes())["annotations"]


def test_the_example_plugin_is_selected_swept_saved_and_reloaded(python, tmp_path):
    source = shutil.copytree(ROOT / "docs/example_plugin", tmp_path / "source")
    run(python, "-m", "pip", "install", source)
    shutil.rmtree(source)

    def command(*arguments):
        return objdisco(*arguments, cwd=tmp_path, python=python).stdout

    assert command("plugins").count("(objdisco-example)") == 10
    common = "observers=[stage_log]", "figures=false", "n_jobs=2"
    varied = "supervised=false,true", "hydra/launcher=joblib", "exporters=[jsonl]"
    command("-m", "pipeline=colours", "data=squares", *varied, *common, "out=sweep")
    with (tmp_path / "sweep/sweep.csv").open() as file:
        assert [float(row["corloc_mean"]) for row in csv.DictReader(file)] == [1, 1]
    job = tmp_path / "sweep/1"
    assert json.loads((job / "metrics.json").read_text())["count_error"] == 0
    assert "predict" in (job / "stages.txt").read_text()
    exported = [json.loads(line) for line in (job / "exports/jsonl/objects.jsonl").read_text().splitlines()]
    assert [item["name"] for item in exported].count("red") == 10

    command(f"fitted={job / 'model'}", "data=squares", *common, "cache_dir=empty", "out=again")
    first, again = (json.loads((path / "predictions.json").read_text()) for path in (job, tmp_path / "again"))
    assert again["annotations"] == first["annotations"]


def test_an_install_from_a_git_url_runs_the_demo(python, tmp_path):
    repository = tmp_path / "repository"
    for folder in "framework", "plugins", "conf":
        shutil.copytree(ROOT / folder, repository / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in "pyproject.toml", "README.md", ".gitignore":
        shutil.copy(ROOT / file, repository)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for arguments in ["init"], ["add", "."], [*author, "commit", "-m", "Copy"]:
        run("git", *arguments, cwd=repository)
    run(python, "-m", "pip", "install", "--no-deps", "--force-reinstall", f"git+{repository.as_uri()}")
    shutil.move(repository, tmp_path / "elsewhere")
    objdisco("data.n_images=30", "observers=[report]", "out=run", cwd=tmp_path, python=python)
    assert (tmp_path / "run/report.html").exists()
    assert len(json.loads((tmp_path / "run/predictions.json").read_text())["images"]) == 15
