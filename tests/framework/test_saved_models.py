"""If one fails, a change has broken the models that users have saved. Undo it, or raise the format's version."""

import json

import pytest

from objdisco import Pipeline
from objdisco.storage.models import FORMAT_VERSION
from saved_models import FOLDER, findings

EXPECTED = sorted(FOLDER.glob("*/*.json"))


def test_every_format_version_has_its_models():
    assert {path.parent.name for path in EXPECTED} == {f"version_{number + 1}" for number in range(FORMAT_VERSION)}


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_predicts_what_it_did(path):
    found = findings(Pipeline.load(path.with_suffix(""), n_jobs=1), path.with_name("images"))
    expected = json.loads(path.read_text())
    assert found.keys() == expected.keys()
    for name, then in expected.items():
        # Processors round differently, which may move a region to another word.
        now = found[name]
        assert [now["score"], *now["shares"]] == pytest.approx([then["score"], *then["shares"]], abs=0.02)
        for new, old in zip(now["objects"], then["objects"], strict=True):
            assert new[:2] == pytest.approx(old[:2], abs=0.02)
            assert new[2:] == pytest.approx(old[2:], abs=2)
