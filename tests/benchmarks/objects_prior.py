"""Fits the weights that `pipeline=objects` ships: python tests/benchmarks/objects_prior.py DATA WORK

It writes WORK/prior.safetensors, and WORK/without_N.safetensors for each fold; `detector.prior=FILE` uses one.
It takes about 20 minutes of one core, and keeps each step's results in WORK.
"""

import functools
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from objects_scenes import N_FOLDS, training_scenes
from safetensors.numpy import save_file
from torch import nn
from torch.nn import functional

from objdisco import box_iou
from objdisco_plugins.numerics.calibration import fit_calibration
from objdisco_plugins.objects.consensus import MIN_PRIOR, consensus, likeness_points
from objdisco_plugins.objects.cues import cues_of
from objdisco_plugins.objects.guide import DILATIONS, guide_inputs, guide_votes, sigmoid, vote_targets
from objdisco_plugins.objects.held_out import right_boxes
from objdisco_plugins.objects.prior import prior_logits, standard_cues
from objdisco_plugins.objects.rivals import after_rivalry
from objdisco_plugins.objects.soup import Search
from objdisco_plugins.objects.view import UsesViews, View

SHARES = {
    "voc": 2.2,
    "coco": 1.3,
    "everyday": 1.1,
    "chess": 0.6,
    "whiteflies": 0.5,
    "close": 0.7,
    "far": 0.4,
    "empty": 0.4,
}
"""How much each group of scenes counts; the others count 1."""
N_FEATURES = 640  # the guide's inputs that are a network's features, not cues
N_MEMBERS, MAX_SOUPS_PER_GROUP = 4, 110


class Guide(nn.Module):
    """The trainable twin of `guide_votes`."""

    def __init__(self, n_inputs, width=64):
        super().__init__()
        self.first, self.last = nn.Linear(n_inputs, width), nn.Linear(width, 5)
        self.middle = nn.ModuleList(nn.Conv2d(width, width, 3, padding=step, dilation=step) for step in DILATIONS)
        self.last.bias.data[0] = -2

    def forward(self, inputs):
        kept = torch.cat([functional.dropout(torch.ones(N_FEATURES), 0.3), torch.ones(inputs.shape[2] - N_FEATURES)])
        hidden = _gelu(functional.linear(inputs, self.first.weight * kept, self.first.bias))[None].permute(0, 3, 1, 2)
        for layer in self.middle:
            hidden = hidden + _gelu(layer(hidden))
        outputs = self.last(hidden[0].flatten(1).T)
        return outputs[:, 0], outputs[:, 1:].clamp(-4, 4).exp()


def _gelu(values):
    return values * torch.sigmoid(1.702 * values)


def guide_loss(logits, reach, distances, heat, weights):
    shared, found, true = (
        (sides[:, :2] + sides[:, 2:]).prod(1) for sides in (reach.minimum(distances), reach, distances)
    )
    iou = shared / (found + true - shared)
    wanted = (heat * iou.detach().clamp(min=0.2)).sqrt()
    importance = torch.where(heat > 0, 4 * weights / heat.clamp(min=1e-3) + 0.5, 1) * (logits.sigmoid() - wanted).abs()
    heat_loss = (importance * functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")).sum()
    return 0.6 * heat_loss / (weights.sum() + 8) - (weights * (iou + 0.05).log()).sum() / (weights.sum() + 2)


def scene_weights(scenes):
    sizes = Counter(scene.group for scene in scenes)
    weights = np.array([SHARES.get(scene.group, 1) / sizes[scene.group] for scene in scenes])
    return weights / weights.sum()


def descend(parameters, losses, n_steps, rate):
    optimizer = torch.optim.AdamW(parameters, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=n_steps)
    for _ in range(n_steps):
        optimizer.zero_grad()
        losses().backward()
        nn.utils.clip_grad_norm_(parameters, 2)
        optimizer.step()
        schedule.step()


def fit_guide(scenes, inputs_of):
    torch.manual_seed(0)
    rng, chances = np.random.default_rng(0), scene_weights(scenes)
    guide = Guide(inputs_of(scenes[0]).shape[2])

    @functools.cache
    def example(scene):
        return torch.from_numpy(inputs_of(scene)), [
            *map(torch.from_numpy, vote_targets(scene.boxes, inputs_of(scene).shape[:2]))
        ]

    def losses():
        batch = (example(scenes[index]) for index in rng.choice(len(scenes), 2, p=chances))
        return sum(guide_loss(*guide(inputs.float()), *targets) for inputs, targets in batch)

    descend(list(guide.parameters()), losses, 1400, 3e-3)
    return {f"guide.{name}": values.numpy() for name, values in guide.state_dict().items()}


def fit_prior(scenes, soup_of):
    """`soup_of` gives a scene's candidates: their `boxes` and `cues`."""
    torch.manual_seed(0)
    boxes, cues = [soup_of(scene)["boxes"] for scene in scenes], np.vstack([soup_of(scene)["cues"] for scene in scenes])
    weights = {"cues.mean": cues.mean(axis=0), "cues.spread": cues.std(axis=0) + 1e-3}
    inputs = torch.tensor(standard_cues(weights, cues))
    overlaps = np.concatenate(
        [box_iou(own, scene.boxes).max(axis=1, initial=0) for own, scene in zip(boxes, scenes, strict=True)]
    )
    wanted = torch.tensor((overlaps - 0.4) / 0.3, dtype=torch.float32).clamp(0, 1)
    chances = torch.tensor(np.repeat(scene_weights(scenes), [len(own) for own in boxes]))
    batches = iter(torch.multinomial(chances, 800 * N_MEMBERS * 256, replacement=True).view(800, N_MEMBERS, 256))

    layers = {}
    for name, n_in, n_out in ("first", inputs.shape[1], 48), ("middle", 48, 24), ("last", 24, 1):
        layers[f"prior.{name}.weight"] = torch.randn(N_MEMBERS, n_in, n_out) / (3 * n_in) ** 0.5
        layers[f"prior.{name}.bias"] = torch.full((N_MEMBERS, 1, n_out), -2.5 * (name == "last"))

    def losses():
        rows = next(batches)
        values = inputs[rows] + 0.25 * torch.randn(*rows.shape, inputs.shape[1])
        for name in "first", "middle", "last":
            values = values @ layers[f"prior.{name}.weight"] + layers[f"prior.{name}.bias"]
            values = values if name == "last" else values.relu()
        return functional.binary_cross_entropy_with_logits(values[..., 0], wanted[rows])

    descend([layer.requires_grad_() for layer in layers.values()], losses, 800, 6e-3)
    return weights | {name: layer.detach().numpy() for name, layer in layers.items()}


def held_out_objects(scenes, soup_of, priors):
    """One collection's scores, and which are right, from priors that did not see the scenes."""
    soups = [soup_of(scene) for scene in scenes]
    centre = np.vstack([soup["summaries"] for soup in soups]).astype(np.float32).mean(axis=0)
    tables = [
        {
            "points": likeness_points(soup["looks"], soup["summaries"] - centre),
            "boxes": soup["boxes"],
            "prior": prior_logits(priors[scene.fold], standard_cues(priors[scene.fold], soup["cues"])),
            "owners": np.full(len(soup["boxes"]), number),
        }
        for number, (scene, soup) in enumerate(zip(scenes, soups, strict=True))
    ]
    voters = {name: np.concatenate([own[name][own["prior"] > MIN_PRIOR] for own in tables]) for name in tables[0]}
    found = []
    for number, (scene, own) in enumerate(zip(scenes, tables, strict=True)):
        belief = consensus(own["points"], own["boxes"], own["prior"], number, voters)
        scores = after_rivalry(own["boxes"], sigmoid(belief))
        is_right = right_boxes(own["boxes"], scores, scene.boxes)
        found.append(np.column_stack([scores, is_right])[scores > 0.02])
    return np.vstack(found)


def calibrate(scenes, soup_of, priors):
    """Each collection gives the same number of examples."""
    rng, examples = np.random.default_rng(0), []
    for group in "blood", "aquarium", "chess", "satellite", "everyday", "coco", "voc":
        found = held_out_objects([scene for scene in scenes if scene.group == group], soup_of, priors)
        examples.append(rng.choice(found, 5000))
    return {"calibration": fit_calibration(*np.vstack(examples).T)}


def main(data, work):
    torch.set_num_threads(1)
    work.mkdir(parents=True, exist_ok=True)
    networks, scenes = UsesViews(), training_scenes(data)

    def kept(name, compute):
        if not (path := work / f"{name}.npz").exists():
            np.savez(path, **compute())
        return dict(np.load(path))

    def view_of(scene):
        return View(**kept(f"view_{scene.key}", lambda: networks.look_at(scene.pixels())))

    @functools.cache
    def inputs_of(scene):
        return kept(f"inputs_{scene.key}", lambda: {"inputs": guide_inputs(view_of(scene)).astype(np.float16)})[
            "inputs"
        ]

    @functools.cache
    def guide_without(fold):
        return kept(f"guide_{fold}", lambda: fit_guide([scene for scene in scenes if scene.fold != fold], inputs_of))

    @functools.cache
    def soup_of(scene):
        def search():
            # A guide that has not seen the scene, so that the prior learns how far to trust it on new images.
            view, votes = view_of(scene), guide_votes(guide_without(scene.fold), inputs_of(scene).astype(np.float32))
            found = Search(networks.sam(), view, votes)
            found.go_on(96)
            cues, looks = cues_of(found.soup, view, votes)
            boxes, summaries = zip(*((item.box, item.summary) for item in found.soup.candidates), strict=True)
            return {"boxes": np.array(boxes), "cues": cues, "looks": looks, "summaries": np.array(summaries)}

        return kept(f"soup_{scene.key}", search)

    groups = dict.fromkeys(scene.group for scene in scenes)
    searched = [
        scene for group in groups for scene in [item for item in scenes if item.group == group][:MAX_SOUPS_PER_GROUP]
    ]
    priors = {
        fold: guide_without(fold) | fit_prior([scene for scene in searched if scene.fold != fold], soup_of)
        for fold in [*range(N_FOLDS), None]
    }
    calibration = calibrate(searched, soup_of, priors)
    for fold, weights in priors.items():
        path = work / ("prior.safetensors" if fold is None else f"without_{fold}.safetensors")
        save_file({name: values.astype(np.float16) for name, values in (weights | calibration).items()}, path)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
