"""Full CP against ICP on real data."""
