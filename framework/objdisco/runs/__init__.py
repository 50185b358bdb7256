"""A run, a sweep, an export and an evaluation."""
