"""What the two networks see in one window of an image. Every stage shares these passes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import cv2
import numpy as np

from objdisco import Array, Box, FeatureExtractor, ImageContext, Role, resize_smooth
from objdisco_plugins.deep.features import grid_shape, unit_rows
from objdisco_plugins.networks.sam import Embedding, Sam, load_sam
from objdisco_plugins.networks.stage import UsesNetworks
from objdisco_plugins.networks.vit import load_vit
from objdisco_plugins.objects.tiles import WHOLE

VIEW_SIDE = 512
MASK_SIDE = VIEW_SIDE // 4
_N_PATCHES = 1024
_TEMPERATURE = 0.15


@dataclass(frozen=True, eq=False)
class View:
    """The ViT's results for a grid of n patches, as `Vit` describes them; SAM's embedding; and the pixels in Lab."""

    tokens: Array
    attention: Array
    links: Array
    coarse: Array
    middle: Array
    fine: Array
    colours: Array

    @property
    def grid(self) -> tuple[int, int]:
        return self.attention.shape[0], self.attention.shape[1]

    @cached_property
    def centres(self) -> Array:
        """(n, 2) x, y of the patches, as shares of the window."""
        return np.asarray((np.indices(self.grid).reshape(2, -1)[::-1].T + 0.5) / self.grid[::-1], np.float32)

    @cached_property
    def embedding(self) -> Embedding:
        return Embedding(*(part.astype(np.float32) for part in (self.coarse, self.middle, self.fine)))

    @cached_property
    def directions(self) -> Array:
        """(n, d) the ViT's tokens, of length 1. They say what a patch shows."""
        return unit_rows(self.tokens).reshape(self.attention.size, -1)

    @cached_property
    def cosines(self) -> Array:
        return np.asarray(self.directions @ self.directions.T)

    @cached_property
    def likeness(self) -> Array:
        """(n, n) from 0 to 1. A row's sum is about the number of patches that look like this one."""
        return likeness_of(self.cosines)

    @cached_property
    def binding(self) -> Array:
        """(n, n) how much two patches attend to each other."""
        links = self.links.astype(np.float32)
        return np.asarray(links + links.T + 1e-6)

    @cached_property
    def shapes(self) -> Array:
        """(n, 256) SAM's features on the ViT's grid. They say little of what a thing is, and much of where it ends."""
        side = round(len(self.coarse) ** 0.5)
        halves = np.split(self.embedding.coarse.reshape(side, side, -1), 2, axis=2)  # OpenCV takes 128 channels
        return np.dstack([cv2.resize(half, self.grid[::-1]) for half in halves]).reshape(self.attention.size, -1)

    @cached_property
    def shape_directions(self) -> Array:
        return unit_rows(self.shapes - self.shapes.mean(axis=0))


def likeness_of(cosines: Array) -> Array:
    return np.asarray(np.exp((cosines - 1) / _TEMPERATURE))


@dataclass
class UsesViews(UsesNetworks):
    """The parameters of a stage that looks through both networks."""

    networks: ClassVar[tuple[str, ...]] = ("backbone", "segmenter")

    backbone: Annotated[str, Role.SHARED, Role.WEIGHTS] = "facebook/dinov2-with-registers-small"
    segmenter: Annotated[str, Role.SHARED, Role.WEIGHTS] = "facebook/sam2.1-hiera-tiny"

    def view(self, image: ImageContext, window: Box = WHOLE) -> View:
        names = {parameter: self.checked_name(parameter) for parameter in self.networks}
        return View(**image.feature(self.network_pass(ViewPass, **names, window=window)))

    def sam(self) -> Sam:
        return load_sam(self.checkpoint("segmenter"), VIEW_SIDE, *self.hardware)

    def look_at(self, pixels: Array) -> dict[str, Array]:
        """The fields of the `View` of (h, w, 3) pixels, in float16."""
        vit = load_vit(self.checkpoint("backbone"), "links", *self.hardware)
        rows, columns = grid_shape(pixels.shape[0], pixels.shape[1], _N_PATCHES)
        found = vit(resize_smooth(pixels, (rows * vit.patch_size, columns * vit.patch_size)))
        del found["keys"]
        found |= self.sam().encode(pixels)._asdict()
        found["colours"] = cv2.cvtColor(resize_smooth(pixels, (MASK_SIDE, MASK_SIDE)), cv2.COLOR_RGB2LAB)
        return {name: values.astype(np.float16) for name, values in found.items()}


@dataclass
class ViewPass(UsesViews, FeatureExtractor[dict[str, Any]]):
    name = "view"

    window: Box = WHOLE

    def extract(self, image: ImageContext) -> dict[str, Any]:
        if tuple(self.window) == WHOLE:
            return self.look_at(image.pixels)
        shortest = min(np.subtract(self.window[2:], self.window[:2]))
        return self.look_at(cut_out(image.decode(round(2 * VIEW_SIDE / shortest)), self.window))


def cut_out(pixels: Array, window: Box) -> Array:
    """The part of an image in a window, and at least one pixel."""
    limits = np.array(pixels.shape[1::-1])
    left, top = start = np.rint(window[:2] * limits).astype(int).clip(0, limits - 1)
    right, bottom = np.rint(window[2:] * limits).astype(int).clip(start + 1, limits)
    return pixels[top:bottom, left:right]
