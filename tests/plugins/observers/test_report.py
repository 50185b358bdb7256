import base64
import json
import os
import re
import shutil
import sqlite3
import subprocess

import numpy as np
import pytest
from PIL import Image

from command_line import free_port, running
from known_runs import FAST, KNOWN, PLUGIN, command, farm, known_run, save, scene, write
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


def test_its_cards_count_what_an_export_holds(page, run, tmp_path):
    assert command("export", run, "exporters=[csv]", f"out={tmp_path}") == 0
    assert json.loads((tmp_path / "csv/export.json").read_text())["objects"] == {
        "topic_1": 3,
        "topic_2": 2,
        "topic_3": 0,
    }
    assert page.locator("#things h3").all_inner_texts() == ["topic_1", "topic_2", "topic_3"]
    counts = ["3 objects in 3 images", "2 objects in 2 images", "No object scores 0.5 or more"]
    assert page.locator("#things p").all_inner_texts() == counts
    assert page.inner_text("h1") == "5 objects among 8 images"
    first = page.locator("#things .card").first
    assert first.locator("img").evaluate_all("crops => crops.map(crop => crop.naturalWidth)") == [40, 30, 20]
    assert "objdisco review RUN" in page.inner_text("#review")


def test_topics_of_one_name_share_a_card_and_count_an_object_once(run, tmp_path, browser):
    named = shutil.copytree(run, tmp_path / "named")
    assert command("export", named, "exporters=[csv]", "names.topic_1=cow", "names.topic_2=cow") == 0
    arguments = (PLUGIN, *FAST, "observers=[report]", f"runs_dir={tmp_path / 'runs'}", f"out={tmp_path / 'new'}")
    assert command("predict", named / "model", run.parent / "photos", *arguments) == 0
    with browser.new_page() as page:
        page.goto((tmp_path / "new/report.html").as_uri())
        assert page.locator("#things h3").all_inner_texts() == ["cow", "topic_3"]
        assert page.inner_text("#things p") == "4 objects in 3 images"


def test_a_card_leads_to_its_images_which_filter_by_score(page):
    page.click("text=topic_2")
    assert captions(page) == ["0.80 a.png", "0.60 sub/a.png"]
    assert page.locator(".tile .label").all_text_contents() == ["0.80", "0.60"]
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
    assert "topic_1 0.90" in page.locator("dialog .label").all_text_contents()
    page.keyboard.press("Escape")
    page.wait_for_function("history.state.rank === undefined")
    page.go_back()
    page.wait_for_selector("#things", state="visible")


def test_each_kind_opens_at_the_export_s_threshold_and_has_its_own_slider(page):
    page.click("text=topic_3")
    assert (captions(page), page.inner_text("#threshold")) == ([], "0.50")
    page.fill("#score", "20")
    assert captions(page) == ["0.30 a.bmp"]
    page.click("#back")
    page.click("text=topic_1")
    assert page.inner_text("#threshold") == "0.50"


def walk_through_enlarged_photos(page, go_back):
    page.locator("#things .card").first.click()
    page.locator(".tile").first.click()
    first = page.locator("#caption").inner_text()
    page.get_by_role("button", name="Next").click()
    assert page.locator("#caption").inner_text() != first
    page.get_by_role("button", name="Previous").click()
    assert page.locator("#caption").inner_text() == first
    page.get_by_role("button", name="Close").click()
    page.locator("dialog").wait_for(state="hidden")
    page.locator(".tile").first.click()
    go_back()
    page.locator("dialog").wait_for(state="hidden")
    page.get_by_role("button", name="All topics").click()
    page.locator("#things").wait_for()


def test_an_enlarged_photo_has_next_previous_and_close_and_back_closes_it(page):
    walk_through_enlarged_photos(page, page.go_back)


def test_it_works_inside_mlflow_s_artifact_viewer(run, browser, tmp_path):
    known_run(run.parent / "photos", tmp_path / "run", "observers=[report,mlflow]")
    with sqlite3.connect(tmp_path / "runs/mlflow.db") as store:
        experiment, run_id = store.execute("select experiment_id, run_uuid from runs").fetchone()
    with (
        running("objdisco", "ui", f"port={free_port()}", cwd=tmp_path, stdout=subprocess.PIPE) as server,
        browser.new_page(viewport={"width": 1500, "height": 1000}) as page,
    ):
        address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.set_default_timeout(90_000)
        page.goto(f"{address}/#/experiments/{experiment}/runs/{run_id}/artifacts/report.html")
        walk_through_enlarged_photos(page.frame_locator("iframe"), lambda: page.evaluate("history.back()"))


def test_file_names_stay_text_among_the_skipped_and_those_with_no_topic(page):
    assert f"broken {MARKUP}" in page.inner_text("#skipped")
    page.click("text=No topic")
    names = {caption.partition(" ")[2] for caption in captions(page)}
    assert names == {MARKUP, "=1+1.png", "a.bmp", "café & co.jpg", "sub_a.jpg"}
    assert page.locator(".tile figcaption").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")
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
