"""A data set."""

from dataclasses import dataclass

import numpy as np

import objdisco

COLOURS = {"red": (220, 30, 30), "blue": (30, 30, 220)}


@dataclass(kw_only=True)
class Squares(objdisco.DatasetReader):
    """Red and blue squares on grey, drawn in memory. A sample's source may also be a file's path."""

    name = "squares"

    n_images: objdisco.PositiveInt = 40

    def read(self) -> objdisco.Dataset:
        rng = np.random.default_rng(self.split_seed)
        samples = []
        for index in range(self.n_images):
            label = list(COLOURS)[index % 2]
            x, y = rng.integers(0, 56, 2).tolist()
            pixels = rng.integers(110, 140, (96, 96, 3), dtype=np.uint8)
            pixels[y : y + 40, x : x + 40] = COLOURS[label]
            truth = objdisco.Truth(label, (objdisco.TrueObject(label, (x, y, x + 40, y + 40)),))
            samples.append(objdisco.Sample(f"{index}.png", pixels, truth))
        half = len(samples) // 2
        return objdisco.Dataset(tuple(samples[:half]), tuple(samples[half:]), tuple(COLOURS))
