# @package _global_
# The comparison of Malisiewicz, Huang and Efros, at their settings. Add data.root=PATH of a VOC data set.
defaults:
  - override /experiment: soup_paper

objective: map

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: lda,ctm
      seed: range(3)
