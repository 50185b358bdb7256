# @package _global_
# Normalized cuts on ViT features, topics in their feature space, and several ranked objects per image.
defaults:
  - override /detector: vit_cuts
  - override /descriptor: vit
  - override /labeller: overlap
  - override /quantizer: kmeans
  - override /model: spectral
  - override /localizer: instances

tuned:
  detector:
    # Following the descriptor keeps the stages on one forward pass. ??? leaves a parameter at its default.
    vit_cuts: &as_descriptor
      backbone: ${oc.select:descriptor.backbone,???}
      n_patches: ${oc.select:descriptor.n_patches,???}
      precision: ${oc.select:descriptor.precision,???}
      device: ${oc.select:descriptor.device,???}
  localizer:
    instances: *as_descriptor
    tokencut: *as_descriptor
  quantizer:
    # The words serve the models that count them, such as model=lda.
    kmeans: {n_words: 256, max_samples: 10000}
