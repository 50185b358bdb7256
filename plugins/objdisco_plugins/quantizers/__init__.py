"""From vectors to words."""
