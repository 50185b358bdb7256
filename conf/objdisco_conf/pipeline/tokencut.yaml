# @package _global_
# The TokenCut baseline. It finds one object per image and names nothing, so the earlier stages are trivial.
defaults:
  - override /detector: grid_boxes
  - override /descriptor: vit
  - override /labeller: overlap
  - override /model: spectral
  - override /localizer: tokencut

tuned:
  detector:
    grid_boxes: {divisions: [1], n_shifts: 1}
  descriptor:
    vit: {backbone: timm/vit_small_patch16_224.dino, n_patches: null, precision: float32}
  model:
    spectral: {n_topics: 1, needs_saliency: false}
