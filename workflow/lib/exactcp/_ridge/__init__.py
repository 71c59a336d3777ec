"""Ridge regression, and its left-out residuals once one more row has joined."""
