import json
import re
import sys
import textwrap
import uuid
from pathlib import Path

import pytest

from command_line import QUICK_PIPELINE, objdisco
from objdisco import ObjdiscoError, Pipeline
from objdisco.registry import Registry

ROOT = Path(__file__).parents[2]
LEAN = ("observers=[summary]", "figures=false", "n_jobs=1")
MODEL = """
import numpy as np, objdisco

class Flat(objdisco.TopicModel):
    name = "{name}"
    def fit(self, corpus, context): pass
    def infer(self, document): return objdisco.Topics(np.full(({rows}, 2), 0.5), score={score})

@objdisco.hookimpl
def {hook}():
    return [Flat]
"""


def source(name="flat", rows="len(document)", score=0.25, hook="objdisco_models"):
    return MODEL.format(name=name, rows=rows, score=score, hook=hook)


def install(folder, code):
    """What pip leaves for the package `their-package`. Returns the name of its module."""
    module = f"theirs_{uuid.uuid4().hex[:8]}"
    (folder / f"{module}.py").write_text(textwrap.dedent(code))
    (info := folder / "their_package-2.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: their-package\nVersion: 2.0\n")
    (info / "entry_points.txt").write_text(f"[objdisco]\ntheirs = {module}\n")
    return module


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (source(name="plsa"), r"packages (objdisco and their-package|their-package and objdisco) .* 'plsa'"),
        (source(hook="objdisco_modles"), r"their-package.*objdisco_modles.*objdisco_models"),
        (source().replace("@objdisco.hookimpl", ""), r"their-package lacks the @objdisco.hookimpl"),
        (source(hook="objdisco_detectors"), r"their-package is not a subclass of objdisco.Detector"),
        (source().replace("def infer", "def inference"), r"their-package does not implement infer"),
        (source().replace("[Flat]", "Flat"), r"their-package must return a list"),
    ],
    ids=["same name", "misspelt hook", "no decorator", "wrong kind", "missing method", "no list"],
)
def test_a_wrong_plugin_is_an_error_that_names_its_package(tmp_path, monkeypatch, code, expected):
    install(tmp_path, code)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ObjdiscoError, match=re.compile(expected, re.DOTALL)):
        Registry()


def test_a_plugin_that_fails_to_import_is_named_and_stops_only_runs_that_use_it(tmp_path):
    install(tmp_path, "import a_library_that_is_missing")  # `python -m` looks in the current folder
    unaffected = objdisco(*QUICK_PIPELINE, "observers=[progress]", "figures=false", "out=run", cwd=tmp_path)
    assert (tmp_path / "run/predictions.json").exists()
    for done in unaffected, objdisco("model=flat", cwd=tmp_path, check=False), objdisco("plugins", cwd=tmp_path):
        assert re.search(r"their-package.*a_library_that_is_missing", done.stdout + done.stderr, re.DOTALL)


def test_a_plugin_adds_a_command(tmp_path):
    hook = "def objdisco_commands(): return [objdisco.Command('count', 'WORD ...', 'count the words', len)]"
    install(tmp_path, f"import objdisco\n@objdisco.hookimpl\n{hook}")
    assert objdisco("count", "a", "b", "c", cwd=tmp_path, check=False).returncode == 3
    listed = re.findall(r"^  objdisco ([a-z]+)", objdisco("--help", cwd=tmp_path).stdout, re.MULTILINE)
    assert {"count", "review", "evaluate"} <= set(listed)


def test_a_wrong_return_shape_names_the_component_and_its_package(tmp_path):
    module = install(tmp_path, source(rows="3"))
    done = objdisco(*QUICK_PIPELINE, "model=flat", *LEAN, cwd=tmp_path, check=False)
    assert f"model 'flat' from the package {module}" in done.stderr
    assert "(3, 2)" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("packaged", [True, False])
def test_editing_a_plugin_never_serves_its_old_results(tmp_path, packaged):
    file = tmp_path / f"{install(tmp_path, '') if packaged else 'mine'}.py"
    plugins = QUICK_PIPELINE[0] if packaged else QUICK_PIPELINE[0].replace("]", ",mine.py]")
    for score in 0.25, 0.625:
        file.write_text(source(score=score))
        objdisco(plugins, *QUICK_PIPELINE[1:], "model=flat", *LEAN, f"out=run{score}", cwd=tmp_path)
        images = json.loads((tmp_path / f"run{score}/predictions.json").read_text())["images"]
        assert {image["score"] for image in images} == {score}


def test_a_saved_model_names_registered_components_and_imports_nothing_else(tmp_path, monkeypatch):
    objdisco(*QUICK_PIPELINE, *LEAN, "out=run", cwd=tmp_path)
    (tmp_path / "quick_plugin.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "quick_plugin", raising=False)
    with pytest.raises(ObjdiscoError, match=r"(?s)quick_tiles.*quick_plugin|quick_plugin.*quick_tiles"):
        Pipeline.load(tmp_path / "run/model")
    assert "quick_plugin" not in sys.modules


def test_the_tutorials_model_runs_on_workers_and_passes_its_check(tmp_path):
    plugin, check = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[:2]
    (tmp_path / "mixture.py").write_text(plugin)
    arguments = "plugins=[mixture.py]", "model=mixture", "model.n_topics=6", "data.n_images=30", "quantizer.n_words=50"
    objdisco(*arguments, *LEAN, "n_jobs=2", "out=run", cwd=tmp_path)
    assert len(json.loads((tmp_path / "run/predictions.json").read_text())["categories"]) == 6
    Registry([tmp_path / "mixture.py"])
    exec(f"{check}\ntest_contract()", {})
