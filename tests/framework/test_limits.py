"""Files past the limits are refused without being read, even with little memory."""

import json
import subprocess
import sys

import pytest
from PIL import Image

from known_runs import FAST, KNOWN, save, scene

# The cap is on top of what the libraries take, which differs between machines.
CAPPED = """
import json, resource, sys, psutil
from objdisco.cli.main import main

warm_up, *commands = map(json.loads, sys.argv[1:])
main(warm_up)
cap = psutil.Process().memory_info().vms + 300 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(list(map(main, commands)))
"""


def sparse(path, megabytes):
    with path.open("wb") as file:
        file.truncate(megabytes * 2**20 + 1)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce a cap on address space")
def test_under_a_memory_cap(tmp_path):
    readers = {"warm_up": "folder", "images": "folder", "within": "folder", "csv": "folder"}
    readers |= {"coco": "coco", "voc": "voc", "yolo": "yolo"}
    for name in readers:
        save(tmp_path / name / "a.png", scene())
    Image.new("1", (16_000, 16_000)).save(tmp_path / "images/many.png")
    Image.new("1", (12_000, 12_000)).save(tmp_path / "within/large.png")
    sparse(tmp_path / "images/long.tif", 1024)
    labels = {"csv/boxes.csv": 1024, "coco/a.json": 1024, "voc/a.xml": 16, "yolo/a.txt": 16}
    for name, limit in labels.items():
        sparse(tmp_path / name, limit)

    commands = [json.dumps([name, f"data={data}", *KNOWN, *FAST, f"out=out_{name}"]) for name, data in readers.items()]
    done = subprocess.run([sys.executable, "-c", CAPPED, *commands], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("[0, 1, 1, 1, 1, 1]\n"), done.stderr
    assert json.loads((tmp_path / "out_images/skipped.json").read_text()) == [
        {"file_name": "long.tif", "reason": "larger than the limit of 1 GB"},
        {"file_name": "many.png", "reason": "larger than the limit of 250 megapixels"},
    ]
    assert f"Out of memory while decoding {tmp_path / 'within/large.png'}" in done.stderr
    for name, limit in labels.items():
        assert f"{name} is larger than the limit of {limit} MB" in done.stderr
