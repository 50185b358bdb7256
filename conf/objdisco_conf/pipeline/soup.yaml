# @package _global_
# A soup of segments, described by textons, with a topic model over their words.
defaults:
  - override /detector: ncuts
  - override /descriptor: textons_plus
  - override /labeller: overlap
  - override /quantizer: lexicon
  - override /model: lda
  - override /localizer: responses
