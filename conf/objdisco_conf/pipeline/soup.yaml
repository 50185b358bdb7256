# @package _global_
# A soup of segments, described by textons, with a topic model over their words.
defaults:
  - override /detector: ncuts
  - override /descriptor: textons_plus
  - override /labeller: overlap
  - override /quantizer: lexicon
  - override /model: lda
  - override /localizer: responses

tuned:
  model:
    # An image's 650 segments overlap, so they overstate the evidence for its topic proportions.
    lda: {context: 0.5}
    ctm: {context: 0.5}
