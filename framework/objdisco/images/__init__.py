"""Listing and decoding images, and what a stage sees of one."""
