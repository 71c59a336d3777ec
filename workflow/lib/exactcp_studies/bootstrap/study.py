"""B′, the number of samples that the optimized bootstrap needs: Figure 4 (docs/timing.md)."""

from exactcp_studies.planning.declaration import Figure, Study, Table


class Bootstrap(Study):
    title = "Bootstrap samples"
    position = 30
    exhibits = (
        Figure("fig4_bootstrap_samples", "Figure 4: bootstrap samples needed"),
        Table(
            "bootstrap_samples",
            "B′, simulated and in closed form",
            keys=["ensemble_size", "n", "repetitions"],
            deterministic=["mean_samples", "expected_samples"],
        ),
    )

    @property
    def counts(self) -> str:
        return f"{self.folder}/samples.csv"

    def raw_results(self) -> list[str]:
        return [self.counts]
