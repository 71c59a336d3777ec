"""Speed, memory and set size beside scikit-learn and other conformal libraries."""
