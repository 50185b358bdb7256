"""The networks against transformers in float32, and the `deep` job against the TokenCut baseline."""

import functools
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from job_rows import cold_job, compile_kernels
from measuring import Row, per_item

from objdisco import load_image, resize_smooth
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.networks.checkpoint import find_checkpoint
from objdisco_plugins.networks.sam import Sam
from objdisco_plugins.networks.vit import Vit

sys.path.append(str(Path(__file__).parents[1]))  # for reference_networks

VIT, SAM, SAM_SIZE = "facebook/dinov2-with-registers-small", "facebook/sam2.1-hiera-tiny", 512
N_PROMPTS, N_DEEP_IMAGES = 16, 150


def warmed_up(work, item):
    work(item)
    return work


def our_vit(first):
    network = Vit(find_checkpoint(VIT), "tokens", "int8")
    return warmed_up(lambda pixels: network(pixels)["tokens"].reshape(-1, 384), first)


def their_vit(first):
    import reference_networks as reference

    model = reference.vit(find_checkpoint(VIT))
    return warmed_up(lambda pixels: model(reference.as_batch(pixels)).last_hidden_state[0, 5:].numpy(), first)


def our_encoder(first):
    sam = Sam(find_checkpoint(SAM), SAM_SIZE, "int8")
    return warmed_up(lambda pixels: len(sam.encode(pixels)), first)


def their_encoder(first):
    import reference_networks as reference

    model = reference.sam(find_checkpoint(SAM), SAM_SIZE)
    return warmed_up(lambda pixels: len(model.get_image_embeddings(reference.as_batch(pixels))), first)


def our_prompts(pixels):
    """Three masks a point, each computed in the cells in and next to which its rough logit is positive."""
    from scipy.ndimage import maximum_filter

    sam = Sam(find_checkpoint(SAM), SAM_SIZE, "int8")
    embedding, masks = sam.encode(pixels), np.arange(1, 4)

    def sharpened(answer):
        return sam.sharpen(embedding, answer, masks, maximum_filter(answer.rough[masks].max(axis=0), 3) > 0) > 0

    return warmed_up(lambda points: np.stack([*map(sharpened, sam.at_points(embedding, points))]), np.ones((4, 2)) / 2)


def their_prompts(pixels):
    import torch

    import reference_networks as reference

    model = reference.sam(find_checkpoint(SAM), SAM_SIZE)
    embeddings = model.get_image_embeddings(reference.as_batch(pixels))

    def masks(points):
        prompts = torch.tensor(points * SAM_SIZE - 0.5).float()[None, :, None]
        return model(image_embeddings=embeddings, input_points=prompts).pred_masks[0].numpy() > 0

    return warmed_up(masks, np.ones((4, 2)) / 2)


def both(ours, theirs, first, items):
    """Our results and cost, and theirs."""
    return *per_item(functools.partial(ours, first), items), *per_item(functools.partial(theirs, first), items)


def network_rows(data, work):
    photos = [load_image(path).pixels for path in sorted((data / "voc2007/JPEGImages").iterdir())[:16]]
    images = [resize_smooth(pixels, (16 * 14, 21 * 14)) for pixels in photos]
    found, ours, true, theirs = both(our_vit, their_vit, images[0], images)
    cosine = (unit_rows(np.array(found)) * unit_rows(np.array(true))).sum(axis=-1).mean()
    yield Row.of("ViT pass, 336 patches", "transformers", 2, ours, theirs, f"tokens' cosine {cosine:.3f} / 1")

    images = [resize_smooth(pixels, (SAM_SIZE, SAM_SIZE)) for pixels in photos[:3]]
    _, ours, _, theirs = both(our_encoder, their_encoder, images[0], images)
    yield Row.of(f"SAM's encoder, {SAM_SIZE} pixels", "transformers", 1.7, ours, theirs)

    points = list(np.random.default_rng(0).random((4, N_PROMPTS, 2)))
    found, ours, true, theirs = both(our_prompts, their_prompts, images[0], points)
    iou = (np.logical_and(found, true).sum(axis=(3, 4)) / np.logical_or(found, true).sum(axis=(3, 4)).clip(1)).mean()
    ours, theirs = (replace(cost, cpu=cost.cpu / N_PROMPTS) for cost in (ours, theirs))
    yield Row.of("SAM, one prompt", "transformers", 4, ours, theirs, f"masks' IoU {iou:.3f} / 1")


def deep_rows(data, work):
    for name in (data / "voc2007/ImageSets/Main/corloc.txt").read_text().split()[:N_DEEP_IMAGES]:
        for part in f"JPEGImages/{name}.jpg", f"Annotations/{name}.xml":
            (work / "voc" / part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(data / "voc2007" / part, work / "voc" / part)
    images = "data=voc", f"data.root='{work / 'voc'}'"
    compile_kernels(work, "pipeline=deep", "data.n_images=8")  # and fetches the weights
    (ours, found), (theirs, baseline) = (cold_job(work, f"pipeline={name}", *images) for name in ("deep", "tokencut"))
    quality = f"CorLoc {found['corloc']:.3f} / {baseline['corloc']:.3f}"
    yield Row.of(f"`deep` job, {N_DEEP_IMAGES} VOC photos", "TokenCut in float32", 2.5, ours, theirs, quality)
