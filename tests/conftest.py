import os
import shutil
from pathlib import Path

import pytest

# Tests import these libraries directly too. The tests of the product's own switches take them away again.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", MLFLOW_DISABLE_TELEMETRY="true")

LONG_FILES = {"installing", "sweeps", "tracking", "faults", "cluster", "in_browser", "objects_pipeline", "manual"}


def pytest_collection_modifyitems(items):
    """The long files go first, so that the workers end together."""
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in LONG_FILES)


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


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, driven by Playwright. Not per session: its event loop would outlast the browser tests."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program) as launched:
        yield launched
