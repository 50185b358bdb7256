"""One entry point per module: each registers a family of components."""
