"""The figures of the sensitivity study."""
