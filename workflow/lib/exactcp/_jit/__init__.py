"""Compiling loops, caching them, and running them in vectors and threads."""
