"""A run's objects in other tools' formats."""
