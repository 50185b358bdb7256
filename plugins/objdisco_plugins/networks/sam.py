"""SAM 2, the promptable segmenter: an image is encoded once, and each point or box then gives four masks."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from objdisco import Array, ObjdiscoError, resize_smooth
from objdisco_plugins.networks.checkpoint import Checkpoint
from objdisco_plugins.networks.graph import Graph, Precision
from objdisco_plugins.networks.inputs import normalised_pixels
from objdisco_plugins.networks.runtime import Session
from objdisco_plugins.networks.sam_decoder import N_MASKS, describe_prompting, describe_upscaling
from objdisco_plugins.networks.sam_encoder import describe_encoder
from objdisco_plugins.networks.sam_weights import Layers

_CELL, _PIXELS_PER_CELL = 16, 4
_BATCH = 4  # more prompts at once no longer fit the processor's cache


class Embedding(NamedTuple):
    """An encoded image. `describe_encoder` gives the shapes."""

    coarse: Array
    middle: Array
    fine: Array


@dataclass(frozen=True, eq=False)
class Answer:
    """One prompt's four masks. Mask 0 suits a box; 1 to 3 are a point's readings, roughly from part to whole.

    `rough` (4, side, side) holds a logit for each cell, `quality` (4,) the IoU that SAM predicts, and `summaries`
    (4, 256) its description of each mask. `Sam.sharpen` turns the rest into logits four times as fine.
    """

    rough: Array
    quality: Array
    summaries: Array
    cells: Array
    filters: Array


class Sam:
    """It sees every image as a square of `size` pixels. Prompts are in shares of the image's width and height."""

    def __init__(self, checkpoint: Checkpoint, size: int, precision: Precision, device: str = "cpu") -> None:
        config = checkpoint.config()
        if not str(config.get("model_type")).startswith("sam2"):
            raise ObjdiscoError(f"{checkpoint.folder} does not hold a SAM 2 model, such as facebook/sam2.1-hiera-tiny.")
        layers = Layers(load_file(checkpoint.weights_file))
        self.size, self.side = size, size // _CELL
        self._frequencies = 2 * np.pi * layers["shared_image_embedding.positional_embedding"]
        self._outputs = np.vstack(
            [layers[f"mask_decoder.{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")]
        )
        self._roles = layers["prompt_encoder.point_embed.weight"]
        self._padding = layers["prompt_encoder.not_a_point_embed.weight"]
        centres = (np.indices((self.side, self.side)).reshape(2, -1)[::-1].T + 0.5) / self.side

        graph = Graph(precision)
        hiera = config["vision_config"]["backbone_config"]
        self._encode = Session(graph, describe_encoder(graph, layers, hiera, size), device)
        # The decoder's weights meet only a few tokens, so 8 bits would cost accuracy and save no time.
        graph = Graph()
        self._prompt = Session(graph, describe_prompting(graph, layers, self._placed(centres)), device)
        graph = Graph()
        self._sample = Session(graph, describe_upscaling(graph, layers, one_sample=True), device)
        graph = Graph()
        self._upscale = Session(graph, describe_upscaling(graph, layers, one_sample=False), device)

    def encode(self, pixels: Array) -> Embedding:
        """`pixels` is (h, w, 3) RGB of any size."""
        image = normalised_pixels(resize_smooth(pixels, (self.size, self.size)))
        return Embedding(**self._encode(pixels=np.ascontiguousarray(image.transpose(2, 0, 1)[None])))

    def at_points(self, embedding: Embedding, points: Array) -> Iterator[Answer]:
        """An answer for each of (n, 2) x, y points."""
        return self._answers(embedding, self._placed(points)[:, None] + self._roles[1])

    def in_boxes(self, embedding: Embedding, boxes: Array) -> Iterator[Answer]:
        """An answer for each of (n, 4) x0, y0, x1, y1 boxes."""
        return self._answers(embedding, self._placed(boxes.reshape(-1, 2, 2)) + self._roles[2:])

    def sharpen(self, embedding: Embedding, answer: Answer, masks: Array, where: Array) -> Array:
        """(m, 4 side, 4 side) logits of the chosen masks. They are computed in the cells `where` (side, side) is true,
        and elsewhere repeat the rough logit.
        """
        chosen, side = np.flatnonzero(where), self.side
        logits = np.repeat(answer.rough[masks].reshape(len(masks), -1, 1), _PIXELS_PER_CELL**2, axis=2)
        if len(chosen):
            inputs = {"cells": answer.cells[chosen], "middle": embedding.middle[chosen], "fine": embedding.fine[chosen]}
            detail = self._upscale(**inputs)["detail"].reshape(-1, answer.filters.shape[1])
            logits[:, chosen] = (answer.filters[masks] @ detail.T).reshape(len(masks), len(chosen), -1)
        by_pixel = logits.reshape(-1, side, side, 2, 2, 2, 2).transpose(0, 1, 3, 5, 2, 4, 6)
        return by_pixel.reshape(len(masks), _PIXELS_PER_CELL * side, -1)

    def _placed(self, points: Array) -> Array:
        angles = (2 * points - 1) @ self._frequencies
        return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1, dtype=np.float32)

    def _answers(self, embedding: Embedding, prompts: Array) -> Iterator[Answer]:
        middle, fine = np.ascontiguousarray(embedding.middle[:, 0]), np.ascontiguousarray(embedding.fine[:, 0, 3])
        for start in range(0, len(prompts), _BATCH):
            tokens = np.stack(
                [np.vstack([self._outputs, own, self._padding]) for own in prompts[start : start + _BATCH]]
            )
            found = self._prompt(coarse=embedding.coarse, tokens=tokens)
            samples = self._sample(cells=found["cells"], middle=middle, fine=fine)["detail"]
            rough = (found["filters"] @ samples.mT).reshape(-1, N_MASKS, self.side, self.side)
            yield from map(Answer, rough, found["quality"], found["summaries"], found["cells"], found["filters"])


@functools.lru_cache(maxsize=1)
def load_sam(checkpoint: Checkpoint, size: int, precision: Precision, device: str = "cpu") -> Sam:
    return Sam(checkpoint, size, precision, device)
