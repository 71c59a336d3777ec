"""Times in seconds from Cherubin, Chatzikokolakis and Jaggi (ICML 2021), as their notebook gives them.

They are shown beside ours and enter no computation.
"""

HOUR = 3600

# (measure, n): {variant: seconds for a point}
PER_POINT = {
    ("knn", 100_000): {"standard": 1.97 * HOUR, "optimized": 0.633},
    ("kde", 100_000): {"optimized": 0.464, "icp": 0.313},
    ("lssvm", 4_641): {"standard": 24.5 * HOUR, "optimized": 0.210},
    ("lssvm", 100_000): {"optimized": 6.68, "icp": 0.156},
    ("random_forest", 46_415): {"standard": 81.5 * HOUR, "optimized": 43.2 * HOUR},
    # Read off their Figure 3.
    ("knn_regression", 100_000): {"standard": 1 * HOUR, "optimized": 9.0, "icp": 0.005},
}

# (measure, variant, n): seconds to train
TRAINING = {("knn", "optimized", 100_000): 2.09 * HOUR}

# (measure, variant, examples): (sequential, parallel)
PARALLEL = {
    ("nn", "standard", 1000): (75.0, 4.04),
    ("simplified_knn", "standard", 1000): (74.6, 3.95),
    ("knn", "standard", 1000): (82.1, 4.11),
    ("kde", "standard", 1000): (138, 6.66),
    ("lssvm", "standard", 1000): (8852, 625),
    ("random_forest", "standard", 1000): (5062, 226),
    ("nn", "optimized", 1000): (1.40, 1.47),
    ("simplified_knn", "optimized", 1000): (1.29, 0.432),
    ("knn", "optimized", 1000): (1.60, 9.04),
    ("kde", "optimized", 1000): (1.35, 0.406),
    ("lssvm", "optimized", 1000): (8.47, 0.757),
    ("random_forest", "optimized", 1000): (2410, 110),
    ("knn", "optimized", 100_000): (12_742, 3918),
}
