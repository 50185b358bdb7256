"""The deep method: cuts and topics on ViT features, from weights that saw no annotation."""
