# @package _global_
# Edge points and SIFT, with a model of where the object lies.
defaults:
  - override /detector: canny
  - override /descriptor: sift
  - override /quantizer: kmeans
  - override /model: lla_image
  - override /localizer: moments
  - override /labeller: overlap

tuned:
  quantizer:
    kmeans:
      n_words: 2000
