"""Rows as users hold them in memory: arrays and frames of numbers, raw tables, and their encoding as numbers."""
