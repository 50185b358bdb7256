# @package _global_
# Normalized cuts on ViT features, topics in their feature space, and several ranked objects per image.
defaults:
  - override /detector: vit_cuts
  - override /descriptor: vit
  - override /labeller: overlap
  - override /model: spectral
  - override /localizer: instances

tuned:
  quantizer:
    # For the models that count words, as in: model=lda quantizer=kmeans
    kmeans: {n_words: 256, max_samples: 10000}
