import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

import objdisco
import objdisco_plugins
from known_runs import write
from objdisco.base.code_digest import code_digest

DETECTOR = """
from typing import TYPE_CHECKING
from . import relative
from PACKAGE.deeper.wrapped import (
    first,  # a comment (with brackets)
    second as other,
)
if TYPE_CHECKING:
    from PACKAGE import only_types

def detect():
    import PACKAGE.late
"""


@pytest.mark.parametrize(
    ("edited", "matters"),
    [
        *((name, True) for name in ("detector", "relative", "deeper/wrapped", "late", "indirect")),
        *((name, False) for name in ("exporter", "only_types")),
    ],
)
def test_a_digest_covers_a_module_and_what_it_imports(tmp_path, monkeypatch, edited, matters):
    package = tmp_path / f"package_{uuid.uuid4().hex}"
    for name in "__init__", "relative", "late", "indirect", "exporter", "only_types":
        write(package / f"{name}.py", "")
    write(package / "deeper/wrapped.py", "from ..indirect import *")
    write(package / "detector.py", DETECTOR.replace("PACKAGE", package.name))
    monkeypatch.syspath_prepend(tmp_path)
    before = code_digest([f"{package.name}.detector"])
    with (package / f"{edited}.py").open("a") as file:
        file.write("\nedited = True\n")
    assert (code_digest([f"{package.name}.detector"]) != before) == matters
    assert package.name not in sys.modules


def test_an_edit_to_an_exporter_discards_no_network_pass(tmp_path):
    for package in objdisco, objdisco_plugins:
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    program = (
        "from pathlib import Path\n"
        "from objdisco.base.code_digest import code_digest\n"
        "for file in 'objdisco_plugins/exporters/coco', 'objdisco/runs/exporting', 'objdisco/images/decoding':\n"
        "    before = code_digest(['objdisco_plugins.deep.features', 'objdisco.engine.fitting'])\n"
        "    Path(f'{file}.py').write_text('edited = True')\n"
        "    print(before == code_digest(['objdisco_plugins.deep.features', 'objdisco.engine.fitting']))\n"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["True", "True", "False"], done.stderr
