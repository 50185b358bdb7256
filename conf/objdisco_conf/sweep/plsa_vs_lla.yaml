# @package _global_
# The comparison of Liu, Chen and Chen, at their settings. Add data.root=PATH.
defaults:
  - override /experiment: lla_paper

objective: roc_auc

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: plsa,lla
      seed: range(5)
