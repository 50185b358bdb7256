"""The review app on a small run whose objects are known, with stand-ins for the learner and for SAM.

As a program, it is `objdisco review` with those stand-ins.
"""

import json
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from scipy import ndimage

from command_line import wait_until
from known_runs import BLUE, GREEN, RED, known_run, save, scene
from objdisco import RunFolder, box_iou, encode_mask, load_image
from objdisco_plugins.review.teaching import Teaching

DARK_RED, ORANGE = (150, 0, 0), (240, 160, 40)
"""The run takes dark red for red, at 0.6. It does not find orange."""
LEFT, RIGHT, BELOW = (10, 10, 50, 40), (90, 20, 130, 60), (60, 80, 100, 110)
ORCHARD = {
    "0.png": [(RED, LEFT), (GREEN, RIGHT)],
    "1.png": [(RED, LEFT), (ORANGE, BELOW)],
    "2.png": [(DARK_RED, LEFT), (GREEN, RIGHT)],
    "3.png": [(DARK_RED, LEFT), (BLUE, RIGHT)],
    "4.png": [(DARK_RED, BELOW)],
    "5.png": [],
}


def plant(folder):
    for seed, (name, patches) in enumerate(ORCHARD.items()):
        save(folder / name, scene(*patches, size=(160, 120), seed=seed))
    return folder


def orchard_run(folder):
    return known_run(plant(folder / "photos"), folder / "run")


class ColourClassroom:
    """A guess takes after whatever the user has said about a box of its colour."""

    def __init__(self, run):
        self.images = list(run.original_images())
        self.pixels = {image.file_name: load_image(run.source(image.file_name)).pixels for image in self.images}
        self.may_learn = threading.Event()
        self.may_learn.set()

    def colour(self, name, box):
        return tuple(self.pixels[name][int(box[1] + box[3]) // 2, int(box[0] + box[2]) // 2].tolist())

    def learn(self, said, kinds):
        self.may_learn.wait()
        taught = {self.colour(name, box): None for name, truth in said.items() for box in truth.rejected}
        taught |= {self.colour(name, item.box): item.name for name, truth in said.items() for item in truth.objects}
        names = list(dict.fromkeys(filter(None, [*kinds, *taught.values()])))
        rows = []
        for index, image in enumerate(self.images):
            truth = said.get(image.file_name)
            ruled = np.array([*truth.boxes, *truth.rejected] if truth else []).reshape(-1, 4)
            for candidate, guess in enumerate(image.detections):
                colour = self.colour(image.file_name, guess.box)
                name = taught.get(colour) or kinds[guess.topic]
                score = guess.score if colour not in taught else 0.95 if taught[colour] else 0.05
                if name and not (box_iou(np.array([guess.box]), ruled) > 0.5).any():
                    vector = np.array([*colour, 100]) / np.linalg.norm([*colour, 100])
                    rows.append((index, names.index(name), score, guess.box, candidate, vector))
        columns = zip(("image", "topic", "score", "box", "candidate", "vector"), zip(*rows, strict=True), strict=True)
        return SimpleNamespace(
            names=names,
            guesses=SimpleNamespace(**{name: np.array(column) for name, column in columns}),
            masks=lambda index, candidates: [self.images[index].detections[place].rle for place in candidates],
            doubt=np.arange(len(self.images)),
            accuracy=SimpleNamespace(precision=0.9, recall=0.8, f1=0.85) if said else None,
            save=lambda model: (model / "taught.json").write_text(json.dumps(names)),
        )

    def refine(self, said):
        return False


class ColourOutliner:
    def __init__(self, pixels):
        self.pixels = pixels

    def at_point(self, x, y):
        pieces, _ = ndimage.label((self.pixels == self.pixels[int(y), int(x)]).all(axis=2))
        return encode_mask(pieces == pieces[int(y), int(x)], pieces.shape)

    def in_box(self, box):
        return self.at_point((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)


LEARNS, CANNOT_LEARN = Teaching(ColourClassroom, ColourOutliner), Teaching(lambda run: None, ColourOutliner)


class App:
    """Calls the app's API through an HTTP client."""

    def __init__(self, client):
        self.client = client

    def get(self, path, **query):
        return self._content(self.client.get(f"/api/{path}", params=query))

    def post(self, path, **body):
        return self._content(self.client.post(f"/api/{path}", json=body))

    def act(self, type, **fields):
        return self.post("actions", type=type, **fields)

    def settled(self):
        """The state, once all that was said has been learned."""
        wait_until(lambda: self.get("state")["learning"]["status"] not in ("opening", "learning"))
        return self.get("state")

    def counts(self):
        return {k["name"]: k["open"] + k["accepted"] for k in self.settled()["kinds"] if not k["discarded"]}

    def objects(self, index):
        return self.get(f"images/{index}")["objects"]

    @staticmethod
    def _content(response):
        assert response.is_success, response.text
        return response.json()


@contextmanager
def opened(run, teaching=CANNOT_LEARN):
    from fastapi.testclient import TestClient

    from objdisco_plugins.review.server import create_app
    from objdisco_plugins.review.session import Session

    with TestClient(create_app(Session(RunFolder.open(run)), teaching), base_url="http://127.0.0.1:8765") as client:
        app = App(client)
        app.settled()
        yield app


def corrected(run):
    """By file name, the class, box and source of each object that the run's folder gives an export."""
    from objdisco import Selection

    folder = RunFolder.open(run)
    selection = Selection(folder, folder.corrections.min_score)
    return {
        image.file_name: {(selection.names[found.topic], found.box, found.source) for found in image.detections}
        for image in selection
    }


if __name__ == "__main__":
    from objdisco_plugins.review.command import review

    sys.exit(review(sys.argv[1:], LEARNS))
