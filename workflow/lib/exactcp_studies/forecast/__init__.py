"""Forecasts of later rows, beside the published loss of Chronos-Bolt and beside automatic ETS."""
