# B′, the number of samples that the optimized bootstrap needs: Figure 4 (docs/timing.md).

BOOTSTRAP = RUN.studies["bootstrap"]


rule simulate_bootstrap:
    output:
        BOOTSTRAP.counts,
    log:
        f"{LOGS}/simulate_bootstrap.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        grid=BOOTSTRAP.settings,
        seed=SEED,
        code=RUN.code("simulate_bootstrap"),
    script:
        "../scripts/simulate_bootstrap.py"


rule summarise_bootstrap:
    input:
        counts=BOOTSTRAP.counts,
    output:
        **BOOTSTRAP.outputs("fig4_bootstrap_samples"),
        **BOOTSTRAP.outputs("bootstrap_samples"),
        claims=BOOTSTRAP.claims,
    log:
        f"{LOGS}/summarise_bootstrap.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_bootstrap"),
    script:
        "../scripts/summarise_bootstrap.py"


rule bootstrap:
    input:
        BOOTSTRAP.targets(),
