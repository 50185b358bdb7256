import pytest
import yaml

from command_line import objdisco
from objdisco import preset
from objdisco.base.components import parameters_of
from objdisco_plugins.deep.descriptor import Vit


@pytest.mark.parametrize("name", ["layout", "soup", "deep"])
def test_python_gets_the_same_components_as_the_command_line(tmp_path, name):
    config = yaml.safe_load(objdisco(f"pipeline={name}", "--cfg", "job", "--resolve", cwd=tmp_path).stdout)
    for kind, stage in preset(name, supervised=True).stages.items():
        assert config[kind] == {"name": stage.name, **parameters_of(stage)}


@pytest.mark.parametrize("data", ["demo", "caltech_faces"])
def test_some_data_sets_keep_layout_as_their_default(tmp_path, data):
    config = yaml.safe_load(objdisco(f"data={data}", "--cfg", "hydra", cwd=tmp_path).stdout)
    assert config["hydra"]["runtime"]["choices"]["pipeline"] == "layout"


def test_a_presets_value_can_follow_another_components_parameter():
    assert preset("deep", descriptor=Vit(backbone="other/weights")).localizer.backbone == "other/weights"


def test_any_default_reaches_the_config_as_it_was_written(tmp_path):
    defaults = {"a": r"\d+ it's ${x} é\\"[:-1], "b": "", "c": ("x'y", 1e-6, None), "d": "null", "e": ()}
    fields = "".join(f"    {key}: object = {value!r}\n" for key, value in defaults.items())
    (tmp_path / "odd.py").write_text(
        "import dataclasses, objdisco\n"
        f"@dataclasses.dataclass\nclass Odd(objdisco.Observer):\n    name = 'odd'\n{fields}"
        "@objdisco.hookimpl\ndef objdisco_observers(): return [Odd]\n",
        encoding="utf-8",
    )
    config = yaml.safe_load(objdisco("plugins=[odd.py]", "--cfg", "job", "--resolve", cwd=tmp_path).stdout)
    assert config["observer"]["odd"] == defaults | {"c": ["x'y", 1e-6, None], "e": []}
