# The drift monitor, run from a data set's training rows into its test rows (docs/configuration.md).

DRIFT = RUN.studies["drift"]


rule monitor_drift:
    input:
        data=DATASETS.prepared("{dataset}"),
    output:
        f"{RESULTS}/drift/{{dataset}}/{{measure}}.csv",
    log:
        f"{LOGS}/monitor_drift/{{dataset}}/{{measure}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=3000,
        runtime=120,
    params:
        measure=lambda wildcards: config["measures"][wildcards.measure],
        sample=DRIFT.sample,
        random_split=lambda wildcards: DATASETS.is_random_split(wildcards.dataset),
        seed=SEED,
        code=RUN.code("monitor_drift"),
    script:
        "../scripts/monitor_drift.py"


rule summarise_drift:
    input:
        DRIFT.available_streams,
    output:
        **DRIFT.outputs("drift"),
        streams=DRIFT.streams,
        claims=DRIFT.claims,
    log:
        f"{LOGS}/summarise_drift.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_drift"),
    script:
        "../scripts/summarise_drift.py"


rule drift:
    input:
        DRIFT.targets(),
