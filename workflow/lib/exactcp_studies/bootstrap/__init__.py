"""B′: how many bootstrap samples it takes until each of n examples is missing from B of them."""
