"""Registers this folder's components."""
