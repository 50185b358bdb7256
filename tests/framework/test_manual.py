"""The manual's commands and code run, its links lead somewhere, and its reference is current."""

import re
import runpy
from pathlib import Path

import pytest

from manual_reader import BLOCK, ROOT, Reader

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    page for page in PAGES if any("objdisco" in block[3] for block in BLOCK.findall(page.read_text("utf-8")))
]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_a_pages_commands_and_code_run(page, tmp_path, monkeypatch):
    assert Reader(tmp_path, monkeypatch).follow(page.read_text("utf-8"))


def test_the_commands_and_programs_of_the_first_release_still_run(tmp_path, monkeypatch):
    assert Reader(tmp_path, monkeypatch).follow(Path(__file__).with_name("manual_of_0_1_0.md").read_text("utf-8")) > 35


def test_a_wrong_key_in_a_page_is_caught(tmp_path, monkeypatch):
    with pytest.raises(AssertionError, match="n_topic=3"):
        Reader(tmp_path, monkeypatch).follow("```sh\nobjdisco photos pipeline=soup model.n_topic=3\n```")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    def exists(target, anchor):
        path = page.parent / target if target else page
        if not anchor or not path.is_file():
            return path.exists()
        titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
        return anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    assert [link for link in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose) if not exists(*link)] == []


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/write_reference.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == generated, "Run: python docs/write_reference.py"
