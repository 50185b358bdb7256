"""From words to topics."""
