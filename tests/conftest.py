import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    root = os.environ.get("OBJDISCO_DATA")
    if not root or not Path(root).is_dir():
        pytest.skip("OBJDISCO_DATA does not name a folder of data sets")
    return Path(root).absolute()


@pytest.fixture(autouse=True, scope="session")
def _no_outside_store():
    os.environ.pop("MLFLOW_TRACKING_URI", None)
