"""The layout method: edge points and SIFT, with a model of where the object lies."""
