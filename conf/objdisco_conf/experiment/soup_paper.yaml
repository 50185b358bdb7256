# @package _global_
# The settings of Malisiewicz, Huang and Efros. Add data.root=FOLDER; model=ctm gives their second model.
defaults:
  - override /data: voc
  - override /pipeline: soup
  - override /descriptor: textons
  - override /quantizer: kmeans

supervised: true

tuned:
  detector:
    ncuts:
      counts: [3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 50]
      scales: [400, 200, 150]
      cues: [brightness]
      long_side: 533 # a height of 400
  descriptor:
    textons: {bank: winn, n_textons: 1000, root: false, long_side: 500}
  labeller:
    overlap: {good_overlap: 0.95, background_overlap: 0.3, n_background: 30}
  quantizer:
    kmeans: {n_words: 1500}
  model:
    lda: {context: 1.0}
    ctm: {context: 1.0}
  localizer:
    responses: {confidence: mean, size_power: 0.0, min_share: 0.0, max_objects: 1000}
  evaluator:
    voc_ap: {rule: "2006"}
