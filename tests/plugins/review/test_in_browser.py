import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from command_line import free_port, kill_tree, running
from known_runs import command
from review_app import BELOW, LEFT, RIGHT, corrected

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror="document.title=1">'


@contextmanager
def served(run, port, program=("review_app",)):
    with running(*program, run, f"port={port}", stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as server:
        assert f"http://127.0.0.1:{port}/" in server.stdout.readline()
        yield server


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def page(browser, port):
    """A laptop's window, in which the app must raise no error and ask no other server for anything."""
    address = f"http://127.0.0.1:{port}"
    with browser.new_context(viewport={"width": 1280, "height": 680}, base_url=address) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        yield page
        assert not problems


def press(page, *keys):
    for key in keys:
        page.wait_for_selector("main[aria-busy=false]")
        page.keyboard.press(key)


def saved(page, label):
    expect(page.locator(".message")).to_have_text(label)


def on_screen(page, x, y):
    """Where a point of the open image, which is 160 pixels wide, lies in the window."""
    frame = page.locator(".world").bounding_box()
    return frame["x"] + x * frame["width"] / 160, frame["y"] + y * frame["width"] / 160


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=3)
    page.mouse.up()


def exported(folder):
    content = json.loads((folder / "annotations.json").read_text())
    names = {entry["id"]: entry["file_name"] for entry in content["images"]}
    classes = {entry["id"]: entry["name"] for entry in content["categories"]}
    objects = ((a["image_id"], a["category_id"], a["bbox"]) for a in content["annotations"])
    return sorted((names[image], classes[kind], *map(round, box)) for image, kind, box in objects)


def test_from_a_run_to_a_corrected_export_through_a_kill(run, page, port):
    with served(run, port) as server:
        assert {c.laddr.ip for c in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}
        page.goto("/")
        expect(page.locator(".card .count").first).to_have_text("5 objects in 5 images")
        for name in ("apple", MARKUP):
            press(page, "n")
            page.keyboard.type(f"{name}\n")
        saved(page, f"Rename topic_2 to {MARKUP}")
        press(page, "x")
        expect(page.locator(".card")).to_have_count(2)

        page.locator(".samples").first.click()
        page.get_by_role("option", name="apple in 2.png").click()
        press(page, "m")
        page.keyboard.type("cherry\n")
        expect(page.locator(".learning")).to_contain_text("Learned: 2 moved")
        press(page, "l")
        expect(page.locator(".crop .change")).to_have_text(["moved", "moved"])
        press(page, "a")
        saved(page, "Accept 2 objects")

        page.goto("/#/image?index=1")
        expect(page.locator(".box")).to_have_count(1)
        page.mouse.click(*on_screen(page, 70, 90))
        expect(page.locator(".box.selected")).to_be_visible()
        press(page, "m")
        page.keyboard.type("orange\n")
        expect(page.locator(".box.selected, .box.accepted")).to_contain_text("orange")
        kill_tree(server)

    expect(page.locator("#offline")).to_be_visible()
    press(page, "Enter")
    expect(page.locator(".message")).to_contain_text("not saved")
    assert corrected(run)["1.png"] == {("orange", BELOW, "user"), ("apple", LEFT, "model")}

    with served(run, port):
        expect(page.locator("#offline")).to_be_hidden()
        press(page, "Enter")
        expect(page.locator(".controls h1")).to_have_text("5.png")
        press(page, "Enter")
        saved(page, "Mark 5.png complete")
        expect(page.locator(".controls h1")).not_to_have_text("5.png")
        press(page, "e")
        expect(page.locator(".total")).to_have_text("8 objects in 5 images")
        page.get_by_role("radio", name="coco").check()
        page.get_by_role("button", name="Export as coco").click()
        expect(page.locator(".result code")).to_have_text(str(run / "exports/coco"))
        assert page.title() == "run · objdisco"

    assert exported(run / "exports/coco") == [
        ("0.png", MARKUP, 90, 20, 40, 40),
        ("0.png", "apple", 10, 10, 40, 30),
        ("1.png", "apple", 10, 10, 40, 30),
        ("1.png", "orange", 60, 80, 40, 30),
        ("2.png", MARKUP, 90, 20, 40, 40),
        ("2.png", "cherry", 10, 10, 40, 30),
        ("3.png", "cherry", 10, 10, 40, 30),
        ("4.png", "cherry", 60, 80, 40, 30),
    ]
    assert command("export", run, "exporters=[coco]") == 0
    assert (run / "exports/coco_2/annotations.json").read_bytes() == (
        run / "exports/coco/annotations.json"
    ).read_bytes()


def test_keys_drags_back_and_a_second_tab(run, page, port, capsys):
    with served(run, port, ("objdisco", "review")):
        assert command("review", run) == 1
        assert f"already open for review at http://127.0.0.1:{port}/" in capsys.readouterr().err
        page.goto("/")
        other = page.context.new_page()
        other.goto("/")

        press(page, "ArrowRight", "Enter")
        expect(page.locator(".crop")).to_have_count(5)
        press(page, "ArrowRight", " ")
        assert page.locator(".crop:focus").evaluate("crop => getComputedStyle(crop).outlineStyle") == "solid"
        press(page, "Enter")
        saved(page, "Reject 1 object, accept 4 objects")
        expect(other.locator(".card .count").first).to_contain_text("4 objects in 4 images · 4 accepted")
        other.close()
        press(page, "z")
        expect(page.locator(".crop")).to_have_count(5)
        page.get_by_role("option", name="topic_1 in 0.png").hover()
        press(page, "o")

        expect(page.locator(".box.selected")).to_contain_text("topic_1")
        drag(page, LEFT[2:], (55, 45))
        saved(page, "Adjust one topic_1")
        expect(page.locator(".box.accepted")).to_have_count(1)
        press(page, "+", "+", "-")
        drag(page, (60, 70), (80, 90))
        expect(page.locator(".box.accepted")).to_have_count(2)
        page.mouse.click(*on_screen(page, 110, 40))
        press(page, "Delete")
        expect(page.locator(".box")).to_have_count(2)
        boxes = sorted(box for _, box, _ in corrected(run)["0.png"])
        assert boxes == [pytest.approx((10, 10, 55, 45), abs=0.5), pytest.approx((60, 70, 80, 90), abs=0.5)]
        assert corrected(run)["2.png"] == {("topic_1", LEFT, "model"), ("topic_2", RIGHT, "model")}

        page.go_back()
        expect(page.locator(".crop")).to_have_count(4)
        press(page, "t")
        page.reload()
        expect(page.locator(".crop")).to_have_count(4)
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
        page.go_back()
        expect(page).not_to_have_url(re.compile("crops"))
        expect(page.locator(".card")).to_have_count(3)

        page.get_by_role("button", name="Split").first.click()
        page.get_by_label("Name of group 1").fill("cherry")
        page.get_by_label("Name of group 2").fill("apple")
        page.get_by_role("button", name="Split").click()
        saved(page, "Split topic_1")
        assert corrected(run)["1.png"] == {("apple", LEFT, "user")}
