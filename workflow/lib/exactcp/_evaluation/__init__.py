"""How well conformal prediction works on one table, by cross-validation."""
