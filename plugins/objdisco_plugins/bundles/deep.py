"""Discovery with ViT features."""
