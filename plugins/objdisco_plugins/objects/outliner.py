"""Masks for the objects that the user points at or draws a box around."""

from dataclasses import replace

import numpy as np

from objdisco import Array, Box, Rle, encode_box, encode_window
from objdisco_plugins.networks.checkpoint import find_checkpoint
from objdisco_plugins.networks.sam import Answer, Embedding, Sam, load_sam
from objdisco_plugins.objects.findings import as_masks
from objdisco_plugins.objects.soup import Candidate, candidate_of, sharp_logits
from objdisco_plugins.objects.tiles import WHOLE, in_image, in_window
from objdisco_plugins.objects.view import VIEW_SIDE, UsesViews


class Outliner:
    """For one window of an image of `shape` (h, w). Points, boxes and masks are in that image's pixels."""

    def __init__(self, sam: Sam, embedding: Embedding, shape: tuple[int, int], window: Box = WHOLE) -> None:
        self._sam, self._embedding, self._shape, self._window = sam, embedding, shape, window

    @classmethod
    def of(cls, pixels: Array) -> "Outliner":
        """For (h, w, 3) pixels, with the default segmenter."""
        networks = UsesViews()
        sam = load_sam(find_checkpoint(networks.segmenter), VIEW_SIDE, *networks.hardware)
        return cls(sam, sam.encode(pixels), (pixels.shape[0], pixels.shape[1]))

    def at_point(self, x: float, y: float) -> Rle:
        """The largest of the readings that SAM is nearly surest of, since a click means an object and not its part."""
        point = self._in_view((x, y, x, y))[:2]
        (answer,) = self._sam.at_points(self._embedding, point[None])
        found = self._candidates(answer, [1, 2, 3], point)
        if not found:
            return encode_window(np.zeros((1, 1), bool), (0, 0), self._shape)
        best = max(item.quality for item in found)
        good = [item for item in found if item.quality >= best - 0.1]
        chosen = max(good, key=lambda item: (np.mean(item.logits > 0) < 0.5, np.count_nonzero(item.logits > 0)))
        return encode_window(*self._mask(chosen), self._shape)

    def in_box(self, box: Box) -> Rle:
        """The mask stays inside the box. If SAM finds nothing there, it is the filled box."""
        own = self._in_view(box)
        (answer,) = self._sam.in_boxes(self._embedding, own[None])
        for found in self._candidates(answer, [0], (own[:2] + own[2:]) / 2):
            mask, (x, y) = self._mask(found)
            left, top, right, bottom = (np.rint(box).astype(int) - (x, y) * 2).clip(min=0)
            if (inside := mask[top:bottom, left:right]).any():
                return encode_window(inside, (x + left, y + top), self._shape)
        return encode_box(box, self._shape)

    def _in_view(self, box: Box) -> Array:
        return np.asarray(in_window(np.array([box]) / (self._shape[::-1] * 2), self._window)[0].clip(0, 1))

    def _candidates(self, answer: Answer, masks: list[int], point: Array) -> list[Candidate]:
        logits = sharp_logits(self._sam, self._embedding, answer, masks, point)
        return [
            found for mask, layer in zip(masks, logits, strict=True) if (found := candidate_of(answer, mask, layer))
        ]

    def _mask(self, found: Candidate) -> tuple[Array, tuple[int, int]]:
        masks = as_masks([found])
        return replace(masks, windows=in_image(masks.windows, self._window)).window_mask(0, self._shape)
