# @package _global_
defaults:
  - override /detector: tiles
  - override /descriptor: mean_colour
  - override /labeller: centre_in_box
  - override /quantizer: colour_cube
  - override /model: word_groups
  - override /localizer: outline

tuned:
  quantizer:
    colour_cube: {levels: 3}
