# Whole predictive distributions, beside the published CRPS of foundation models (docs/efficiency.md).
# The study runs only by name, so a table that cannot be had stops it.

CRPS = RUN.studies["crps"]


rule prepare_crps:
    output:
        CRPS.data,
    log:
        f"{LOGS}/prepare_crps/{{table}}.log",
    # Compute nodes often have no network.
    localrule: True
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=20,
    params:
        code=RUN.code("prepare_crps"),
    script:
        "../scripts/prepare_crps.py"


rule try_crps:
    input:
        CRPS.data,
    output:
        CRPS.cell(),
    log:
        f"{LOGS}/try_crps/{{table}}_{{rows}}.log",
    wildcard_constraints:
        rows=r"\d+",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        splits=CRPS.settings["splits"],
        seed=SEED,
        code=RUN.code("try_crps"),
    script:
        "../scripts/try_crps.py"


rule summarise_crps:
    input:
        ours=CRPS.cells(),
        published=CRPS.published,
    output:
        trials=CRPS.trials,
        figure=CRPS.files("crps"),
        by_table=CRPS.files("crps_by_table"),
        claims=CRPS.claims,
    log:
        f"{LOGS}/summarise_crps.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_crps"),
    script:
        "../scripts/summarise_crps.py"


rule crps:
    input:
        CRPS.targets(),
