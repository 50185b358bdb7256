"""The soup method: many overlapping segments, described by textons."""
