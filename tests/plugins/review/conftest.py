import shutil

import pytest

from review_app import orchard_run


@pytest.fixture(scope="package")
def untouched_run(tmp_path_factory):
    return orchard_run(tmp_path_factory.mktemp("orchard"))


@pytest.fixture
def run(untouched_run, tmp_path):
    return shutil.copytree(untouched_run, tmp_path / "run")
