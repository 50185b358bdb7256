"""The objects method: many exact candidate masks per image, of which the collection chooses the objects."""
