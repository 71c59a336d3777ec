"""Whether a data set's test rows are exchangeable with its training rows."""
