"""Plain values: data sets, regions, masks, corpora, topics and predictions."""
