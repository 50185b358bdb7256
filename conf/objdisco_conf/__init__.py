"""The Hydra configs: the root, and presets for pipelines, experiments and sweeps."""
