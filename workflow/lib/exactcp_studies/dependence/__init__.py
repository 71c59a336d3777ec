"""Coverage and width on repeats, over time and under shift, beside published results and MAPIE."""
