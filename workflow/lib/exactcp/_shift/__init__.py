"""New rows from another population: whether they differ from the old, and the weights that make up for it."""
