"""`pipeline=objects` against the usual way to find every mask: SAM at a grid of points, in transformers."""

import shutil
import time
from dataclasses import replace

import numpy as np
from deep_rows import SAM
from job_rows import cold_job, compile_kernels
from measuring import Row, isolated

from objdisco import load_image, resize_smooth
from objdisco_plugins.networks.checkpoint import find_checkpoint

SIZE, GRID, BATCH = 1024, 32, 64


def grid_seconds(path):
    """The CPU seconds of the encoder and of one batch of prompts. Filtering and enlarging the masks is left out."""
    import torch

    import reference_networks as reference

    model = reference.sam(find_checkpoint(SAM), SIZE)
    pixels = reference.as_batch(resize_smooth(load_image(path).pixels, (SIZE, SIZE)))
    steps = (np.arange(GRID) + 0.5) * SIZE / GRID
    points = torch.tensor(np.stack(np.meshgrid(steps, steps), axis=-1)).float().reshape(1, -1, 1, 2)
    start = time.process_time()
    embeddings = model.get_image_embeddings(pixels)
    encoder = time.process_time() - start
    model(image_embeddings=embeddings, input_points=points[:, :1])  # a first call is slower
    start = time.process_time()
    model(image_embeddings=embeddings, input_points=points[:, :BATCH])
    return encoder, time.process_time() - start


def sam_grid_rows(data, work):
    """Every batch costs the same, whatever the image shows, so one is timed and multiplied."""
    images = sorted((data / "field/everyday/val").glob("*.jpg"))
    (first := work / "first").mkdir()
    shutil.copy(images[0], first)
    compile_kernels(work, first, "pipeline=objects")  # and fetches the weights
    ours = cold_job(work, images[0].parent, "pipeline=objects")[0]
    (encoder, batch), theirs = isolated(grid_seconds, images[0])
    n_batches = GRID**2 // BATCH
    ours, theirs = replace(ours, cpu=ours.cpu / len(images)), replace(theirs, cpu=encoder + n_batches * batch)
    scaled = f"the peer's time is {encoder:.1f} s + {n_batches} x {batch:.1f} s"
    yield Row.of("`objects` job, per `everyday` image", f"SAM's {GRID} x {GRID} grid", 100, ours, theirs, scaled)
