"""From topics to label maps and scored objects."""
