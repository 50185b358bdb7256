"""Plugins on the life-cycle hooks."""
