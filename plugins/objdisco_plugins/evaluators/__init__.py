"""Metrics against the true labels."""
