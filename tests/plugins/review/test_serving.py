import io
import shutil

import numpy as np
import pytest
from PIL import Image

from known_runs import RED, command
from objdisco import RunFolder
from review_app import opened

EMPTY = {"type": "empty", "image": 0}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "photos.example:8765"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "https://photos.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_and_host_names_are_refused(run, headers):
    with opened(run) as app:
        for path in ("/", "/api/state", "/api/images/0/picture"):
            assert app.client.get(path, headers=headers).status_code == 403
        assert app.client.post("/api/actions", json=EMPTY, headers=headers).status_code == 403
    assert RunFolder(run).corrections.version == 0


def test_forms_and_tabs_of_another_run_change_nothing_and_no_file_is_served(run):
    with opened(run) as app:
        assert app.client.post("/api/actions", content='{"type": "empty", "image": 0}').status_code == 403
        assert app.client.post("/api/actions?run=another", json=EMPTY).status_code == 410
        for path in ("/config.yaml", "/%2e%2e/server.py", "/api/images/6/picture", "/api/images/-1/picture", "/docs"):
            assert app.client.get(path).status_code == 404
        assert "frame-ancestors 'none'" in app.client.get("/").headers["Content-Security-Policy"]
        assert app.get("state")["undo"] is None


def test_a_crop_shows_its_box_bright_in_the_middle(run):
    with opened(run) as app:
        crop = np.asarray(Image.open(io.BytesIO(app.client.get("/api/images/0/crop?box=10,10,50,40").content)))
        assert app.client.get("/api/images/0/crop?box=0,0,nan,5").status_code == 422
    rows, columns = np.nonzero(np.abs(crop - np.array(RED)).max(axis=2) < 60)
    assert [columns.min(), rows.min(), columns.max(), rows.max()] == pytest.approx([61, 74, 162, 149], abs=3)


def test_the_command_names_what_is_wrong(run, untouched_run, tmp_path, capsys):
    elsewhere = shutil.copytree(untouched_run / "model", tmp_path / "no photos")
    for arguments, expected in (
        ((), "Usage: objdisco review RUN"),
        ((tmp_path,), "is not a run's folder"),
        ((run, "port=high"), "not a number"),
        ((run, "prot=1"), "Did you mean 'port'?"),
        ((run, "port=0", f"data.root={elsewhere}"), "If they have moved, add data.root=FOLDER"),
        ((run, "port=0", f"from={untouched_run}"), "has no corrections"),
    ):
        assert command("review", *arguments) == 1
        assert expected in capsys.readouterr().err
