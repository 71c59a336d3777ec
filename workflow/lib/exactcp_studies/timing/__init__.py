"""The experiments on time: standard CP, optimized CP and ICP as the training set grows."""
