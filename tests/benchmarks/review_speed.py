"""How fast the review app answers on a run of 10,000 images, for docs/review.md.

    python tests/benchmarks/review_speed.py FOLDER

The run is made in FOLDER, and used again if it is there. It is `pipeline=objects` on 100 links to each photo of
`aquarium`: the networks see each photo once, but the app and its learner get 10,000 images.
"""

import argparse
import random
import shutil
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright
from review_serving import labelled_images, objdisco, served

N_ROUNDS = 8
PICTURES_ARE_SHOWN = """() => document.querySelector("main[aria-busy=false]") &&
    [...document.querySelectorAll("main img")].every(
        (picture) => picture.complete || picture.getBoundingClientRect().top > innerHeight)"""
OPEN_VIEW = f"""async (address) => {{
    const start = performance.now();
    location.hash = address;
    await new Promise((opened) => addEventListener("hashchange", opened, {{ once: true }}));
    while (!({PICTURES_ARE_SHOWN})()) await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}}"""


def large_run(folder, n_copies, overrides):
    if not (folder / "large/predictions.json").exists():
        for name, (path, _, _) in labelled_images("aquarium").items():
            for copy in range(n_copies):
                (link := folder / f"photos/{copy}/{name}").parent.mkdir(parents=True, exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(path.absolute())
        shared = (f"runs_dir={folder / 'runs'}", "figures=false", *overrides)
        objdisco(folder / "photos/0", f"out={folder / 'small'}", *shared)
        objdisco("predict", folder / "small/model", folder / "photos", f"out={folder / 'large'}", *shared)
    shutil.rmtree(run := folder / "reviewed", ignore_errors=True)
    return shutil.copytree(folder / "large", run, ignore=shutil.ignore_patterns("labelmaps"))


class Timings(defaultdict):
    @contextmanager
    def of(self, name):
        start = time.perf_counter()
        yield
        self[name].append(time.perf_counter() - start)


def measure_round(api, page, timings, number):
    """All but the first action of a round come while the learner is busy with the one before."""
    state = api.settled()
    kinds = sorted((kind for kind in state["kinds"] if not kind["discarded"]), key=lambda kind: -kind["open"])
    kind, other = kinds[0]["id"], kinds[1]["id"]
    index = random.Random(number).randrange(state["n_images"])
    crops = api.get("crops", kind=kind, limit=40)["objects"]
    like = f"like_image={crops[-1]['image']}&like_box={','.join(map(str, crops[-1]['box']))}"
    for name, address in (
        ("kinds", "#/kinds"),
        ("crops", f"#/crops?kind={kind}"),
        ("crops by likeness", f"#/crops?kind={kind}&order=likeness&{like}"),
        ("split", f"#/split?kind={kind}"),
        ("images", "#/images"),
        ("export, with its preview", "#/export"),
        ("one image", f"#/image?index={index}"),
    ):
        page.context.new_cdp_session(page).send("Network.clearBrowserCache")
        timings[f"Open a view: {name}"].append(page.evaluate(OPEN_VIEW, address))

    image = api.get(f"images/{index}")
    api.post("actions", type="draw", image=index, box=[10, 10, 60, 60])  # waits until the image has been encoded
    api.settled()
    shown = [found for found in image["objects"] if found["score"] >= state["min_score"]]
    start = time.perf_counter()
    for name, action in (
        ("accept a page of 40 crops", {"type": "judge", "accepted": crops[2:], "rejected": crops[:2]}),
        ("click to outline", {"type": "draw", "image": index, "point": [image["width"] / 2, image["height"] / 2]}),
        ("draw a box", {"type": "draw", "image": index, "box": [100, 100, 300, 200]}),
        ("complete an image", {"type": "complete", "image": index, "objects": shown}),
        ("name a kind", {"type": "rename", "kind": kind, "name": f"kind {number}"}),
        ("merge two kinds", {"type": "rename", "kind": other, "name": f"kind {number}"}),
        ("undo", {"type": "undo"}),
        ("move the threshold", {"type": "threshold", "min_score": 0.5 - number % 2 / 100}),
    ):
        with timings.of(f"Act: {name}"):
            api.post("actions", **action)
        time.sleep(0.2)
    while api.get("state")["learning"]["status"] == "learning":
        with timings.of("Ask for the counts while it learns"):
            api.get("state")
        time.sleep(0.1)
    timings["Learn a round's actions, in the background"].append(time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("overrides", nargs="*", help="for the run, such as cache_dir=PATH")
    parser.add_argument("--copies", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=N_ROUNDS)
    arguments = parser.parse_args()
    run = large_run(arguments.folder.absolute(), arguments.copies, arguments.overrides)
    timings, start = Timings(list), time.perf_counter()
    with served(run) as api, sync_playwright() as driver:
        state = api.get("state")
        timings["Start, until the first page"].append(time.perf_counter() - start)
        api.settled()
        timings["Start, until it can learn"].append(time.perf_counter() - start)
        with driver.chromium.launch(executable_path=shutil.which("chromium")) as browser:
            page = browser.new_page(viewport={"width": 1366, "height": 680})
            page.goto(f"{api.client.base_url}#/images?progress=checked")
            page.wait_for_function(PICTURES_ARE_SHOWN)
            for number in range(arguments.rounds):
                measure_round(api, page, timings, number)
        megabytes = psutil.Process(api.pid).memory_info().rss / 1e6
    exported, low = (sum(kind[pile] for kind in state["kinds"]) for pile in ("open", "low"))
    print(f"{state['n_images']} images, {exported} objects and {low} below the threshold; {megabytes:.0f} MB")
    print("| Seconds to | Median | Worst |\n|---|---|---|")
    for name, seconds in timings.items():
        print(f"| {name} | {statistics.median(seconds):.3f} | {max(seconds):.3f} |")


if __name__ == "__main__":
    main()
