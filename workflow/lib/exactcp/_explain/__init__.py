"""Saying why: unusual rows, similar examples, and the columns behind a prediction and the width of an interval."""
