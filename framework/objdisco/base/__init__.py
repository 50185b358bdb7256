"""What every other layer uses: errors, components, digests and whole-file writes."""
