"""`Auto` on a large table: a pilot of rows teaches the model, and the others are ranked (docs/methods.md)."""
