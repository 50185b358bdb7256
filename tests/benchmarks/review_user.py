"""A simulated user of the review app. It knows the true boxes, and sees and does only what the pages offer.

Each crop or object selected, box drawn, name typed and button pressed is one action, a change of view included.
"""

import itertools
import time
from collections import Counter, defaultdict

import numpy as np

from objdisco import box_iou
from objdisco_plugins.review.learning import IDLE_SECONDS_BEFORE_REFINING

PAGE = 40
"""The crops that a laptop's window holds."""
IMAGES_BEFORE_PAUSE = 3
"""One pause lets the app look for the objects that the run missed."""


def matched(boxes, true_boxes, taken=()):
    """For each box in turn, the free true box that it overlaps most, if by half or more, or else None."""
    taken, matches = set(taken), []
    for overlaps in box_iou(np.reshape(boxes, (-1, 4)), np.reshape(true_boxes, (-1, 4))):
        free = [index for index in np.argsort(-overlaps).tolist() if overlaps[index] >= 0.5 and index not in taken]
        matches.append(free[0] if free else None)
        taken.update(free[:1])
    return matches


class User:
    """`truth` has each file name's classes and boxes."""

    def __init__(self, api, truth):
        self.api, self.truth = api, truth
        self.n_actions = 0
        self.view, self.pen = "kinds", None
        self.vouched = defaultdict(set)

    def work(self):
        """Name the kinds, and then take turns at an image and a page of each pile. Yields after each step."""
        yield self.name_kinds()
        for n_images in itertools.count(1):
            if not self.finish_image():
                return
            if n_images == IMAGES_BEFORE_PAUSE:
                self.api.settled()
                time.sleep(IDLE_SECONDS_BEFORE_REFINING + 2)
            yield
            yield self.judge_page("open")
            yield self.judge_page("low")

    def do(self, n_actions, **action):
        self.n_actions += n_actions
        self.api.post("actions", **action)

    def open(self, view):
        self.n_actions += view != self.view
        self.view = view
        return self.api.settled()

    def names(self):
        return {kind["id"]: kind["name"] for kind in self.api.get("state")["kinds"] if not kind["discarded"]}

    def cost_of_choosing(self, name):
        """A kind in the list takes one press. A new one takes a press and its name."""
        return 1 if name in self.names().values() else 2

    def true_objects(self, objects):
        """The class and number of the true object that each shows. None if it shows none, or one that has a box."""
        taken, found = {shown["name"]: set(self.vouched[shown["name"]]) for shown in objects}, []
        for shown in objects:
            classes, boxes = self.truth[shown["name"]]
            [index] = matched(shown["box"], boxes, taken[shown["name"]])
            taken[shown["name"]].add(index)
            found.append(None if index is None else (classes[index], index))
        return found

    def name_kinds(self):
        """Name each card of which half the crops show one class, and discard the others."""
        self.open("kinds")
        for card in self.api.get("kinds"):
            seen = Counter(true[0] for true in self.true_objects(card["crops"]) if true)
            if card["n_images"] > 1 and 2 * seen.total() >= len(card["crops"]):
                self.do(1, type="rename", kind=card["id"], name=seen.most_common(1)[0][0])
        if unnamed := [kind for kind, name in self.names().items() if name.startswith("topic_")]:
            self.do(1, type="discard", kinds=unnamed)

    def sort_out(self, objects):
        """Move the objects that are of another kind. Returns those that are right, and those that are no object."""
        names, right, wrong, moves = self.names(), [], [], defaultdict(list)
        for shown, true in zip(objects, self.true_objects(objects), strict=True):
            if true is None:
                wrong.append(shown)
            else:
                self.vouched[shown["name"]].add(true[1])
                (right if names[shown["kind"]] == true[0] else moves[true[0]]).append(shown)
        for name, group in moves.items():
            self.do(len(group) + self.cost_of_choosing(name), type="accept", objects=group, to=name)
        return right, wrong

    def judge_page(self, pile):
        """Settle a page of the most doubtful crops, by selecting whichever are fewer."""
        if not sum(kind[pile] for kind in self.api.settled()["kinds"] if not kind["discarded"]):
            return
        self.open(pile)
        right, wrong = self.sort_out(self.api.get("crops", pile=pile, limit=PAGE)["objects"])
        exceptions, others = (wrong, right) if pile == "open" else (right, wrong)
        if right or wrong:
            self.do(min(len(exceptions) + 1, len(others) + 2), type="judge", accepted=right, rejected=wrong)

    def finish_image(self):
        """Correct the image that the app offers next, and mark it complete. False if none is left."""
        self.n_actions += self.view != "image"  # the tab, and then "Start checking"
        min_score = self.open("image")["min_score"]
        if not (queue := self.api.get("queue")):
            return False
        image = self.api.get(f"images/{queue[0]}")
        index, (classes, boxes) = image["index"], self.truth[image["name"]]

        def guesses():
            objects = self.api.get(f"images/{index}", fresh=False)["objects"]
            return [shown for shown in objects if shown["state"] == "guess" and shown["score"] >= min_score]

        # A box drawn over a guess replaces it, so one action mends a guess of the wrong kind.
        names, shown = self.names(), guesses()
        found = self.true_objects(shown)
        right = {true[1] for one, true in zip(shown, found, strict=True) if true and names[one["kind"]] == true[0]}
        missing = defaultdict(list)
        for number in sorted(set(range(len(boxes))) - right - self.vouched[image["name"]]):
            missing[classes[number]].append(number)
        for name, numbers in missing.items():
            self.n_actions += self.cost_of_choosing(name) if name != self.pen else 0
            self.pen = name
            for number in numbers:
                self.vouched[image["name"]].add(number)
                self.do(1, type="draw", image=index, box=boxes[number], to=name)
        right, wrong = self.sort_out(guesses())
        if wrong:
            self.do(len(wrong) + 1, type="reject", objects=wrong)
        self.do(1, type="complete", image=index, objects=right)
        return True
