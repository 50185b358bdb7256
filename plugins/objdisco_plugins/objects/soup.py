"""Prompting SAM until a view's objects are among its masks, with each distinct mask kept once."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from objdisco import Array, box_iou, distinct_boxes
from objdisco_plugins.networks.sam import Answer, Embedding, Sam
from objdisco_plugins.objects.guide import Votes
from objdisco_plugins.objects.view import View

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_MIN_QUALITY, _MIN_PIXELS, _MAX_SHARE = 0.2, 3, 0.97
_MIN_PIECE = 0.15  # of a mask's largest piece. Smaller pieces are specks, which would spoil its box.
_SAME_MASK_IOU, _SAME_ROUGH_IOU, _MIN_ROUGH_CELLS = 0.8, 0.85, 16
_MAX_BOXES, _MIN_HEAT = 32, 0.06
_SIZE_BONUS = 0.7
_BATCH = 4


@dataclass(eq=False)
class Candidate:
    """`logits` is a square that spans the view, `rough` its flat, coarse mask, and `box` is in shares of the view.

    `stability` is the share of the mask that a stricter threshold keeps, and `largest` the share in its largest piece.
    """

    logits: Array
    rough: Array
    box: Array
    quality: float
    stability: float
    largest: float
    summary: Array


class Soup:
    """`candidates` are in the order in which they were found."""

    def __init__(self, sam: Sam, embedding: Embedding, candidates: Sequence[Candidate] = ()) -> None:
        self.candidates = list(candidates)
        self._sam, self._embedding = sam, embedding
        self._boxes = np.array([item.box for item in candidates]).reshape(-1, 4)
        self._rough_areas = np.array([item.rough.sum() for item in candidates])

    def prompt_boxes(self, boxes: Array) -> None:
        for box, answer in zip(boxes, self._sam.in_boxes(self._embedding, boxes), strict=True):
            self._take(answer, (box[:2] + box[2:]) / 2, [0])

    def prompt_points(self, points: Array) -> list[Answer]:
        answers = list(self._sam.at_points(self._embedding, points))
        for point, answer in zip(points, answers, strict=True):
            self._take(answer, point, [1, 2, 3])
        return answers

    def _take(self, answer: Answer, point: Array, masks: Sequence[int]) -> None:
        new = []
        for mask in masks:
            rough, quality = answer.rough[mask].ravel() > 0, float(answer.quality[mask])
            if quality < _MIN_QUALITY or rough.mean() > _MAX_SHARE:
                continue
            if not (twin := self._rough_twin(rough)) or quality > twin.quality + 0.05:
                new.append(mask)
        for mask, logits in zip(new, sharp_logits(self._sam, self._embedding, answer, new, point), strict=True):
            if found := candidate_of(answer, mask, logits):
                self._merge(found)

    def _rough_twin(self, rough: Array) -> Candidate | None:
        """Large masks can be told alike before their outlines are computed, unless the new one reaches further."""
        area = np.count_nonzero(rough)
        for index in np.flatnonzero(np.abs(self._rough_areas - area) < 0.15 * area) if area >= _MIN_ROUGH_CELLS else ():
            twin = self.candidates[int(index)]
            if _iou(rough, twin.rough) > _SAME_ROUGH_IOU:
                own, other = (mask.reshape(self._sam.side, -1) for mask in (rough, twin.rough))
                return None if any((own.any(axis) & ~other.any(axis)).any() for axis in (0, 1)) else twin
        return None

    def _merge(self, found: Candidate) -> None:
        for index in np.flatnonzero(box_iou(found.box[None], self._boxes)[0] > _SAME_MASK_IOU):
            twin = self.candidates[index]
            if _iou(found.logits > 0, twin.logits > 0) > _SAME_MASK_IOU:
                if _merit(found) > _merit(twin):
                    self.candidates[index], self._boxes[index], self._rough_areas[index] = (
                        found,
                        found.box,
                        found.rough.sum(),
                    )
                return
        self.candidates.append(found)
        self._boxes, self._rough_areas = (
            np.vstack([self._boxes, found.box]),
            np.append(self._rough_areas, found.rough.sum()),
        )


class Search:
    """Fills a soup: first with the guide's boxes, then with points at the rarest patches that no mask explains yet."""

    def __init__(self, sam: Sam, view: View, votes: Votes) -> None:
        self.soup = Soup(sam, view.embedding)
        self._view = view
        self._priority = np.sqrt((votes.heat + 0.05) / view.likeness.sum(axis=1))
        self._cells = (view.centres * sam.side).astype(int) @ (1, sam.side)
        hot = np.argsort(-votes.heat, kind="stable")[:400]
        hot = hot[votes.heat[hot] > _MIN_HEAT]
        self.soup.prompt_boxes(votes.boxes[hot[distinct_boxes(votes.boxes[hot], votes.heat[hot], 0.5)[:_MAX_BOXES]]])

    def go_on(self, n_points: int) -> None:
        for _ in range(n_points // _BATCH):
            patches = [self._next_patch() for _ in range(_BATCH)]
            for patch, answer in zip(patches, self.soup.prompt_points(self._view.centres[patches]), strict=True):
                self._explain(patch, answer)

    def _next_patch(self) -> int:
        patch = int(self._priority.argmax())
        offsets = (self._view.centres - self._view.centres[patch]) * self._view.grid[::-1]
        self._priority *= 1 - np.exp(-0.8 * (offsets**2).sum(axis=1))
        return patch

    def _explain(self, patch: int, answer: Answer) -> None:
        """The smallest good mask explains its patches. A large one may hide objects, so it explains only alike ones."""
        covers, quality = answer.rough[1:].reshape(3, -1)[:, self._cells] > 0, answer.quality[1:]
        mask = np.where(quality >= min(0.7, quality.max()), covers.sum(axis=1), np.inf).argmin()
        alike = self._view.cosines[patch, covers[mask]].clip(0, 1) if covers[mask].sum() > 30 else 1
        self._priority[covers[mask]] *= 1 - 0.75 * quality[mask] * alike


def sharp_logits(sam: Sam, embedding: Embedding, answer: Answer, masks: Sequence[int], point: Array) -> Array:
    """The masks' fine logits, computed only along their outlines and around the prompt, where a tiny object may be."""
    if not masks:
        return np.zeros(0)
    where = np.zeros((sam.side, sam.side), bool)
    for rough in answer.rough[masks]:
        where |= (cv2.dilate(rough, _NEIGHBOURS) > -1) & (cv2.erode(rough, _NEIGHBOURS) < 1)
    x, y = (point * sam.side).astype(int)
    where[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = True
    return sam.sharpen(embedding, answer, np.array(masks), where)


def without_specks(logits: Array) -> tuple[Array, Array]:
    """The logits with the mask's small pieces put out, and the areas of the pieces that remain."""
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]
    is_speck = areas < _MIN_PIECE * areas.max(initial=0)
    return np.where(
        np.append(False, is_speck)[pieces.astype(np.intp)], -1, logits
    ) if is_speck.any() else logits, areas[~is_speck]


def candidate_of(answer: Answer, mask: int, raw: Array) -> Candidate | None:
    logits, areas = without_specks(raw)
    if areas.sum() < _MIN_PIXELS:
        return None
    (left, right), (top, bottom) = _ends(logits.max(axis=0)), _ends(logits.max(axis=1))
    return Candidate(
        logits,
        answer.rough[mask].ravel() > 0,
        np.array([left, top, right, bottom]),
        quality=float(answer.quality[mask]),
        stability=np.count_nonzero(raw > 1) / np.count_nonzero(raw > -1),
        largest=areas.max() / np.count_nonzero(raw > 0),
        summary=answer.summaries[mask].astype(np.float16),
    )


def _ends(profile: Array) -> tuple[float, float]:
    """Where the logits first and last cross 0, as shares of their length. This is finer than a pixel."""
    first, last = np.flatnonzero(profile > 0)[[0, -1]]
    start = first + 0.5 - profile[first] / (profile[first] - profile[first - 1]) if first else 0
    end = last + 0.5 + profile[last] / (profile[last] - profile[last + 1]) if last + 1 < len(profile) else len(profile)
    return start / len(profile), end / len(profile)


def _merit(candidate: Candidate) -> float:
    """Of two near twins the larger is preferred, so that a bottle keeps its cap."""
    return float(candidate.quality + _SIZE_BONUS * np.log((candidate.box[2:] - candidate.box[:2]).prod()))


def _iou(first: Array, second: Array) -> float:
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)
