"""The one forward pass per image that every stage shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from objdisco import Array, FeatureExtractor, ImageContext, ObjdiscoError, Role
from objdisco_plugins.networks.stage import UsesNetworks
from objdisco_plugins.networks.vit import Depth, load_vit

_LIKENESS_TEMPERATURE = 0.25
_NEEDS_GRID = "n_patches=null suits only TokenCut. Set descriptor.n_patches to a number."


def unit_rows(vectors: Array) -> Array:
    """float32 vectors of length 1 along the last axis. Zero vectors stay zero."""
    vectors = vectors.astype(np.float32)
    return np.asarray(vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors)[..., None] + 1e-20))


@dataclass(frozen=True, eq=False)
class PatchFeatures:
    """What a ViT says about an (h, w) grid of n patches, in float16.

    `tokens` (h, w, d) are its output, and `keys` (h, w, d) its last block's. `attention` (h, w) is the class
    token's, and `links` (n, n) each patch's on the others in the last two blocks; both have a mean of 1.
    """

    tokens: Array
    keys: Array
    attention: Array
    patch_size: int
    links: Array | None = None

    @property
    def grid(self) -> tuple[int, int]:
        return self.attention.shape[0], self.attention.shape[1]

    @cached_property
    def directions(self) -> Array:
        """(n, d) float32 tokens of length 1."""
        return unit_rows(self.tokens).reshape(self.attention.size, -1)

    @cached_property
    def likeness(self) -> Array:
        """(n, n) affinities that join patches of one kind of thing."""
        keys = self.keys.reshape(self.attention.size, -1).astype(np.float32)
        keys = unit_rows(keys - keys.mean(axis=0))
        return np.asarray(np.exp((keys @ keys.T - 1) / _LIKENESS_TEMPERATURE))

    @cached_property
    def binding(self) -> Array:
        """(n, n) affinities that join patches of one object more than those of two alike."""
        if self.links is None:
            raise ObjdiscoError(_NEEDS_GRID)
        links = self.links.astype(np.float32)
        return np.asarray((links + links.T) / (2 * len(links)) + 1e-9)


@dataclass
class UsesBackbone(UsesNetworks):
    """The parameters of a stage that reads ViT features. Stages that agree on them share one pass.

    Images are resized to about `n_patches` patches; with None they keep their size.
    """

    networks: ClassVar[tuple[str, ...]] = ("backbone",)

    backbone: Annotated[str, Role.SHARED, Role.WEIGHTS] = "facebook/dinov2-with-registers-small"
    n_patches: Annotated[Annotated[int, Meta(ge=16, le=4096)] | None, Role.SHARED] = 336

    def patch_features(self, image: ImageContext) -> PatchFeatures:
        return PatchFeatures(**image.feature(self._vit_pass("backbone", keys_only=False)))

    def patch_keys(self, image: ImageContext, parameter: str) -> Array:
        """(h, w, d) keys, on the grid of `patch_features`, of the backbone that another parameter names."""
        if self.n_patches is None:
            raise ObjdiscoError(_NEEDS_GRID)
        keys: Array = image.feature(self._vit_pass(parameter, keys_only=True))["keys"]
        return keys

    def _vit_pass(self, parameter: str, keys_only: bool) -> "VitPass":
        backbone = self.checked_name(parameter)
        return self.network_pass(VitPass, backbone=backbone, n_patches=self.n_patches, keys_only=keys_only)


@dataclass
class VitPass(UsesBackbone, FeatureExtractor[dict[str, Any]]):
    """The fields of `PatchFeatures`. With `keys_only` the pass stops at the last block's keys."""

    name = "vit"

    keys_only: bool = False

    def extract(self, image: ImageContext) -> dict[str, Any]:
        depth: Depth = "keys" if self.keys_only else "tokens" if self.n_patches is None else "links"
        network = load_vit(self.checkpoint("backbone"), depth, *self.hardware)
        pixels, side = image.pixels, network.patch_size
        if self.n_patches is not None:
            rows, columns = grid_shape(image.height, image.width, self.n_patches)
            pixels = image.rgb((rows * side, columns * side))
        return {**{name: value.astype(np.float16) for name, value in network(pixels).items()}, "patch_size": side}


def grid_shape(height: int, width: int, n_patches: int) -> tuple[int, int]:
    """About `n_patches` in the image's proportions, with at least two on each side."""
    rows, columns = np.sqrt(n_patches / (height * width)) * np.array([height, width])
    return int(np.clip(round(rows), 2, n_patches // 2)), int(np.clip(round(columns), 2, n_patches // 2))
