"""Choosing among ridge models, the forest and their blends by the left-out error, with the test row in the bag."""
