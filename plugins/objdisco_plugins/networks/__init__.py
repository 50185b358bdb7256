"""The pretrained networks: their weights, their graphs and the runtime."""
