import base64
import json
import os
import re
import shlex

import numpy as np
import pytest
from PIL import Image

from known_runs import FAST, KNOWN, command, farm, known_run, save, scene, write
from objdisco import RunFolder

MARKUP = "a & b's.png" if os.name == "nt" else '<!--<script><img src=x onerror="document.title=1">.png'


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    root = farm(folder / "photos")
    save(root / MARKUP, scene(seed=9))
    write(root / f"broken {MARKUP}", "")
    write(root / "boxes.csv", "filename,class,xmin,ymin,xmax,ymax\na.png,cow,10,20,40,50\na.bmp,,,,,\n")
    return known_run(root, folder / "run", "observers=[report]", "figures=true")


@pytest.fixture
def page(browser, run):
    """The report, which must raise no error and ask for nothing else."""
    with browser.new_context(offline=True) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))
        page.goto((run / "report.html").as_uri())
        yield page
        assert not problems


def captions(page):
    page.wait_for_selector("#browser", state="visible")
    return page.locator(".tile figcaption").all_text_contents()


def embedded(run):
    return json.loads(re.search(r'id="images"[^>]*>(.*?)</script>', (run / "report.html").read_text("utf-8"))[1])


def test_it_opens_with_a_card_per_topic(page):
    assert page.locator("#things h3").all_inner_texts() == ["topic_1", "topic_2", "topic_3"]
    first = page.locator("#things .card").first
    assert "3 images" in first.inner_text()
    assert first.locator("img").evaluate_all("crops => crops.map(crop => crop.naturalWidth)") == [40, 30, 20]


def test_a_card_leads_to_its_images_which_filter_by_score(page):
    page.click("text=topic_2")
    assert captions(page) == ["0.80 a.png", "0.60 sub/a.png"]
    page.fill("#score", "70")
    assert captions(page) == ["0.80 a.png"]
    for shape in (".box", ".mask"):
        found = page.locator(f".tile {shape}").evaluate(
            "s => { const b = s.getBBox(); return [b.x, b.y, b.width, b.height] }"
        )
        assert found == pytest.approx([50, 5, 20, 20], abs=1)
    page.uncheck("#masks")
    page.check("#others")
    assert (page.locator(".tile .mask").count(), page.locator(".tile .box").count()) == (0, 2)
    page.click(".tile")
    assert "topic_1 0.90" in page.inner_text("dialog")
    page.keyboard.press("Escape")
    page.go_back()
    page.wait_for_selector("#things", state="visible")


def test_file_names_stay_text_among_the_skipped_and_those_with_no_topic(page):
    assert f"broken {MARKUP}" in page.inner_text("#skipped")
    page.click("text=No topic")
    names = {caption.partition(" ")[2] for caption in captions(page)}
    assert names == {MARKUP, "=1+1.png", "a.bmp", "café & co.jpg", "sub_a.jpg"}
    assert page.title() == "objdisco: 8 images"


def test_metrics_curves_figures_times_and_config(page, run):
    assert page.locator("#metrics dt").all_inner_texts() == list(RunFolder(run).metrics())
    assert page.locator("#curves polyline").count() == len(RunFolder(run).curves()) > 0
    assert page.locator("#figures img").first.evaluate("figure => figure.naturalWidth") > 100
    assert "predict" in page.inner_text("#times")
    assert "root: '.../photos'" in page.text_content("#config")


def test_a_narrow_screen_needs_no_sideways_scroll(page):
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.click("text=No topic")
    assert captions(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_typed_names_give_a_command_that_works(page, run, tmp_path):
    page.get_by_label("Name for topic_2").fill("farmer's $cow")
    words = [run if word == "RUN" else word for word in shlex.split(page.inner_text("#command"))[1:]]
    assert command(*words, "exporters=[csv]", f"out={tmp_path}") == 0
    assert json.loads((tmp_path / "csv/export.json").read_text())["objects"] == {"farmer's $cow": 2}


def test_it_holds_no_exif_data_and_no_absolute_path(run):
    text = (run / "report.html").read_text("utf-8")
    assert run.parent.name not in text
    assert not any(b"SECRET" in base64.b64decode(data) for data in re.findall(r"base64,([\w+/=]+)", text))


def test_the_demo_s_report_and_model_hold_no_absolute_path(tmp_path):
    arguments = (*KNOWN, *FAST, "observers=[report]", "data.n_images=6", f"runs_dir={tmp_path / 'runs'}")
    assert command(*arguments, f"out={tmp_path / 'run'}") == 0
    for path in (tmp_path / "run/report.html", *(tmp_path / "run/model").iterdir()):
        assert tmp_path.name.encode() not in path.read_bytes()


def test_a_large_collection_is_sampled_across_topics_and_scores_within_the_size_limit(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(40):
        image = Image.fromarray(rng.integers(1, 256, (300, 400), np.uint8)).convert("RGB")
        image.paste((0, 200, 0) if index == 17 else (55 + 5 * index, 0, 0), (10, 10, 60, 60))
        save(tmp_path / f"in/{index}.bmp", image)
    run = known_run(tmp_path / "in", tmp_path / "run", "observers=[report]", "observer.report.max_megabytes=1")
    assert 0.8e6 < (run / "report.html").stat().st_size <= 1e6
    names = {image["name"] for image in embedded(run)}
    assert len(names) < 20
    assert {"0.bmp", "17.bmp", "39.bmp"} <= names
