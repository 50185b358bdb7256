"""Run folders that release 0.1.0 wrote."""

import json
import shutil
from pathlib import Path

RELEASED = Path(__file__).parent / "framework/saved_runs/version_0.1.0"


def released_run(name, folder):
    """A copy in `folder` of the run `discovered` or `supervised`, which finds its pictures in `folder/photos`."""
    photos = shutil.copytree(RELEASED / "photos", folder / "photos", dirs_exist_ok=True)
    config = shutil.copytree(RELEASED / name, folder / name) / "config.yaml"
    config.write_text(config.read_text().replace("PHOTOS", json.dumps(str(photos))))
    return folder / name
