# Interval widths on the benchmark of CLEAR, beside its published results (docs/efficiency.md).
# The study runs only by name, so a table that cannot be had stops it.

CLEAR = RUN.studies["clear"]


rule download_clear:
    output:
        CLEAR.data(),
    log:
        f"{LOGS}/download_clear/{{table}}.log",
    # Compute nodes often have no network.
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=20,
    params:
        code=RUN.code("download_clear"),
    script:
        "../scripts/download_clear.py"


rule try_clear:
    input:
        CLEAR.data(),
    output:
        CLEAR.cell(),
    log:
        f"{LOGS}/try_clear/{{table}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        splits=CLEAR.settings["splits"],
        seed=SEED,
        code=RUN.code("try_clear"),
    script:
        "../scripts/try_clear.py"


rule summarise_clear:
    input:
        ours=CLEAR.cells(),
        published=CLEAR.published,
    output:
        trials=CLEAR.trials,
        figure=CLEAR.files("clear"),
        by_table=CLEAR.files("clear_by_table"),
        claims=CLEAR.claims,
    log:
        f"{LOGS}/summarise_clear.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_clear"),
    script:
        "../scripts/summarise_clear.py"


rule clear:
    input:
        CLEAR.targets(),
