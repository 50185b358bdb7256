"""Self-supervised vision transformers: their weights, one forward pass, and what the stages share of it."""
