"""Written by tests/benchmarks/deep_ranking.py, from the boxes of VOC 2007 training images."""

RANKING = {
    "salient": 2.65,
    "whole": 0.82,
    "of_a_kind": 1.45,
    "stable": 0.45,
    "apart": 1.29,
    "bound": 1.15,
    "single": 3.03,
    "bias": -3.55,
}
"""Logistic-regression weights that turn a candidate's cues into its score."""
