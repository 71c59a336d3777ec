"""Forecasts of later rows, with intervals from backtests."""
