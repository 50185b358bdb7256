"""Labellers: the true topic of each training region."""
