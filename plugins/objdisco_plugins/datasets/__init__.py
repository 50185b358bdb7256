"""Readers of images and their labels."""
