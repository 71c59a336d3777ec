"""The two measurements of docs/decisions.md. Each module runs by itself, with the extra `peers`."""
