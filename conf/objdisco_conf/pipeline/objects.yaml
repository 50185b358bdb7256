# @package _global_
# Many exact candidate masks per image, of which the collection chooses the objects and their kinds.
defaults:
  - override /detector: sam_soup
  - override /descriptor: appearance
  - override /labeller: best_fit
  - override /model: kinds
  - override /localizer: objects
