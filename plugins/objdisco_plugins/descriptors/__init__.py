"""From regions to vectors."""
