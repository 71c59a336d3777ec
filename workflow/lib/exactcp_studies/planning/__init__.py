"""From a config to the jobs of a run. Snakemake itself imports this, so it needs no package that Snakemake lacks."""
