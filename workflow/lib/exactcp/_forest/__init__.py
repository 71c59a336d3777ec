"""A random forest that is a function of the set of its examples, and what one more example changes in it.

Read `hashing`, `table`, `cuts` and `trees` for the forest itself, then `joining` for a test row's effect on it.
"""
