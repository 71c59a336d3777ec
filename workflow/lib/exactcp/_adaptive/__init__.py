"""Sets and intervals for rows that come in time, at a level that follows the misses."""
