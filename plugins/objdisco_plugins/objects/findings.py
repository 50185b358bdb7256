"""The candidates of one view, in the compact form in which they are cached."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from objdisco import Array, Box, FeatureExtractor, ImageContext, Masks, digest
from objdisco_plugins.objects.cues import cues_of
from objdisco_plugins.objects.guide import Votes, guide_inputs, guide_votes, sigmoid
from objdisco_plugins.objects.prior import prior_logits, standard_cues
from objdisco_plugins.objects.rivals import after_rivalry
from objdisco_plugins.objects.soup import Candidate, Search, Soup
from objdisco_plugins.objects.tiles import WHOLE
from objdisco_plugins.objects.view import MASK_SIDE, UsesViews, View

LEVELS_PER_LOGIT = 12
_FIRST_POINTS, _FURTHER_POINTS = 64, 24
_MIN_NEW_OBJECTS = 0.6  # expected in the latest prompts, for the search to go on
_MIN_PROMISE = 0.1


@dataclass
class FirstLook(UsesViews, FeatureExtractor[dict[str, Any]]):
    """A view's `masks`, and the guide's `votes`. Prompting goes on for as long as it finds new objects."""

    name = "candidates"

    window: Box = WHOLE
    weights: Mapping[str, Array] = field(init=False, repr=False)

    def identity(self) -> str:
        return super().identity() + digest(*(self.weights[name] for name in sorted(self.weights)))

    def extract(self, image: ImageContext) -> dict[str, Any]:
        view = self.view(image, self.window)
        votes = guide_votes(self.weights, guide_inputs(view))
        search = Search(self.sam(), view, votes)
        search.go_on(_FIRST_POINTS - _FURTHER_POINTS)
        for _ in range(0, len(votes.heat), _FURTHER_POINTS):  # by then every patch has had its turn
            n_before = len(search.soup.candidates)
            search.go_on(_FURTHER_POINTS)
            masks = judged(search.soup, view, votes, self.weights)
            new = after_rivalry(masks.boxes, sigmoid(masks.details["prior"]))[n_before:]
            if new[new > _MIN_PROMISE].sum() < _MIN_NEW_OBJECTS:
                break
        return {"masks": masks, "votes": tuple(votes)}


def judged(soup: Soup, view: View, votes: Votes, weights: Mapping[str, Array]) -> Masks:
    """The soup's candidates in shares of the view, with their `cues`, `prior` log odds and SAM's `summaries`."""
    candidates = soup.candidates
    cues = standard_cues(weights, cues_of(soup, view, votes)[0] if candidates else weights["cues.mean"][None][:0])
    return as_masks(
        candidates,
        cues=cues.astype(np.float16),
        prior=prior_logits(weights, cues),
        summaries=np.array([item.summary for item in candidates], np.float16).reshape(len(candidates), 256),
        merits=np.array([(item.quality, item.stability, item.largest) for item in candidates]).reshape(-1, 3),
    )


def as_masks(candidates: Sequence[Candidate], **details: Array) -> Masks:
    boxes = np.array([item.box for item in candidates]).reshape(-1, 4)
    corners = np.hstack([np.floor(boxes[:, :2] * MASK_SIDE) - 1, np.ceil(boxes[:, 2:] * MASK_SIDE) + 1])
    corners = corners.clip(0, MASK_SIDE).astype(int)
    crops = [
        np.ceil(item.logits[top:bottom, left:right] * LEVELS_PER_LOGIT).clip(-127, 127).astype(np.int8)
        for item, (left, top, right, bottom) in zip(candidates, corners, strict=True)
    ]
    return Masks.from_crops((MASK_SIDE, MASK_SIDE), boxes, corners / MASK_SIDE, crops, **details)


def as_candidates(masks: Masks) -> list[Candidate]:
    """The inverse of `judged`, so that a soup can be taken up again."""
    candidates = []
    for index, (left, top, right, bottom) in enumerate(np.rint(masks.windows * MASK_SIDE).astype(int)):
        logits = np.full((MASK_SIDE, MASK_SIDE), -10, np.float32)
        logits[top:bottom, left:right] = masks.crop(index) / LEVELS_PER_LOGIT
        quality, stability, largest = masks.details["merits"][index]
        rough, summary = logits[1::4, 1::4].ravel() > 0, masks.details["summaries"][index]
        candidates.append(Candidate(logits, rough, masks.boxes[index], quality, stability, largest, summary))
    return candidates
