"""How many actions in the review app bring a collection to F1 0.9, for docs/review.md.

    python tests/benchmarks/review_effort.py FOLDER [--figure docs/pictures/review_effort.png]

Each collection's run is made in FOLDER, from its images alone, and used again if it is there. F1 is that of what an
export would hold at that moment: a box counts if it has the right name and overlaps a true box by half.
"""

import argparse
import shutil
import sys
from pathlib import Path

from review_serving import labelled_images, objdisco, served
from review_user import User, matched

from objdisco import RunFolder, Selection, subplots

GOAL = 0.9


def f1_of(run, truth):
    folder = RunFolder.open(run)
    selection = Selection(folder, folder.corrections.min_score)
    n_right = n_found = 0
    for image in selection:
        n_found += len(image.detections)
        classes, boxes = truth[image.file_name]
        for name in set(classes):
            found = [item.box for item in image.detections if selection.names[item.topic] == name]
            true = [box for box, own in zip(boxes, classes, strict=True) if own == name]
            n_right += sum(match is not None for match in matched(found, true))
    return 2 * n_right / (n_found + sum(len(classes) for classes, _ in truth.values()))


def fresh_run(folder, images, overrides):
    if not (folder / "run/predictions.json").exists():
        (folder / "photos").mkdir(parents=True, exist_ok=True)
        for name, (path, _, _) in images.items():
            shutil.copyfile(path, folder / "photos" / name)
        objdisco(folder / "photos", f"out={folder / 'run'}", f"runs_dir={folder / 'runs'}", "figures=false", *overrides)
    shutil.rmtree(folder / "reviewed", ignore_errors=True)
    return shutil.copytree(folder / "run", folder / "reviewed")


def curve_of(run, truth):
    """(actions, F1) after each page or image, until F1 has reached the goal."""
    curve = [(0, 0.0)]
    with served(run) as api:
        user = User(api, truth)
        for _ in user.work():
            api.settled()
            curve.append((user.n_actions, f1_of(run, truth)))
            print(*curve[-1], user.view, file=sys.stderr)
            if curve[-1][1] >= GOAL:
                break
    return curve


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("overrides", nargs="*", help="for the runs, such as cache_dir=PATH")
    parser.add_argument("--collections", nargs="+", default=["aquarium", "chess"])
    parser.add_argument("--figure", type=Path)
    arguments = parser.parse_args()
    canvas, [[axes]] = subplots(1, 1, (6.4, 3.4))
    print("| Collection | Objects | F1 after naming | F1 at 1/3 action an object | Actions to F1 0.9 | Per object |")
    print("|---|---|---|---|---|---|")
    for collection in arguments.collections:
        images = labelled_images(collection)
        truth = {name: (classes, boxes) for name, (_, classes, boxes) in images.items()}
        n_objects = sum(len(classes) for classes, _ in truth.values())
        run = fresh_run(arguments.folder.absolute() / collection, images, arguments.overrides)
        curve = curve_of(run, truth)
        within_budget = [f1 for actions, f1 in curve if 3 * actions <= n_objects][-1]
        needed = next(actions for actions, f1 in curve if f1 >= GOAL)
        cells = f"{n_objects:,} | {curve[1][1]:.2f} | {within_budget:.2f} | {needed} | {needed / n_objects:.2f}"
        print(f"| `{collection}` | {cells} |", flush=True)
        axes.plot([actions / n_objects for actions, _ in curve], [f1 for _, f1 in curve], label=collection)
    if arguments.figure:
        axes.axhline(GOAL, color="grey", linestyle=":")
        axes.set(xlabel="Actions per true object", ylabel="F1 of the export", xlim=(0, None), ylim=(0, 1))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        canvas.savefig(arguments.figure, dpi=100)


if __name__ == "__main__":
    main()
