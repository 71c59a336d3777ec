"""One page that holds a whole run, and the copy of a run that is kept as the reference."""
