"""How UMAP layouts of k-MST and k-NN graphs, and full k-NN conformal prediction, depend on k."""
