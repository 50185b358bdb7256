# @package _global_
# The settings of Liu, Chen and Chen. Add data.root=PATH, and model=plsa for their baseline.
defaults:
  - override /data: caltech_faces
  - override /model: lla
  - override /pipeline: layout

tuned:
  detector:
    canny: {width: 200, n_points: 200, min_radius: 10, max_radius: 30, sampling: uniform, local_contrast: false}
  descriptor:
    sift: {blur: 0.3333}
  quantizer:
    kmeans: {n_words: 300}
  model:
    plsa: {n_topics: 2, n_starts: 1, first_start: random, max_steps: 100}
    lla: {n_topics: 2, n_starts: 1, first_start: random, max_steps: 100, n_layouts: 4, spread: 1}
