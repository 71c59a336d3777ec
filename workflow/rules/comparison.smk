# Full CP against ICP on real data: p-values, then tables, figures and claims.

COMPARISON = RUN.studies["comparison"]


wildcard_constraints:
    shard=r"\d+",
    shards=r"\d+",


rule predict_shard:
    input:
        data=DATASETS.prepared("{dataset}"),
    output:
        predictions=f"{RESULTS}/comparison/{{dataset}}/{{measure}}/shard-{{shard}}-of-{{shards}}.npz",
        times=f"{RESULTS}/comparison/{{dataset}}/{{measure}}/shard-{{shard}}-of-{{shards}}.json",
    log:
        f"{LOGS}/predict_shard/{{dataset}}/{{measure}}-{{shard}}-of-{{shards}}.log",
    conda:
        ENV
    # Its times go into a table, so no other job may run beside it.
    threads: ALL_CORES
    resources:
        mem_mb=COMPARISON.megabytes,
        runtime=COMPARISON.minutes,
        slurm_extra="--exclusive",
    params:
        measure=lambda wildcards: config["measures"][wildcards.measure],
        settings=COMPARISON.prediction_settings,
        standard=COMPARISON.standard_timing,
        code=RUN.code("predict_shard"),
    script:
        "../scripts/predict_shard.py"


rule merge_shards:
    input:
        shards=lambda wildcards: COMPARISON.shards(wildcards.dataset, wildcards.measure, ".npz"),
    output:
        f"{RESULTS}/comparison/{{dataset}}/{{measure}}/predictions.npz",
    log:
        f"{LOGS}/merge_shards/{{dataset}}/{{measure}}.log",
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("merge_shards"),
    script:
        "../scripts/merge_shards.py"


# For a long budget. With a short one, the first shard does this.
rule time_standard_cp:
    input:
        data=DATASETS.prepared("{dataset}"),
    output:
        f"{RESULTS}/comparison/{{dataset}}/{{measure}}/standard_time.json",
    log:
        f"{LOGS}/time_standard_cp/{{dataset}}/{{measure}}.log",
    conda:
        ENV
    # It uses one thread, and asks for all so that no other job disturbs the clock.
    threads: ALL_CORES
    resources:
        mem_mb=COMPARISON.megabytes,
        runtime=30 + int(COMPARISON.settings["standard_budget_seconds"] / 60),
        slurm_extra="--exclusive",
    params:
        measure=lambda wildcards: config["measures"][wildcards.measure],
        budget=COMPARISON.settings["standard_budget_seconds"],
        enough=COMPARISON.settings["enough_seconds"],
        seed=SEED,
        code=RUN.code("time_standard_cp"),
    script:
        "../scripts/time_standard_cp.py"


rule summarise_comparison:
    input:
        unpack(COMPARISON.results_to_summarise),
        record=lambda wildcards: AVAILABILITY.records(wildcards.dataset),
    output:
        f"{RESULTS}/comparison/{{dataset}}/summary.json",
    log:
        f"{LOGS}/summarise_comparison/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        source=lambda wildcards: DATASETS.source(wildcards.dataset),
        task=lambda wildcards: DATASETS.task(wildcards.dataset),
        random_split=lambda wildcards: DATASETS.is_random_split(wildcards.dataset),
        measures=lambda wildcards: COMPARISON.measures(wildcards.dataset),
        level=COMPARISON.settings["confidence_level"],
        seed=SEED,
        code=RUN.code("summarise_comparison"),
    script:
        "../scripts/summarise_comparison.py"


rule tabulate_comparison:
    input:
        summaries=COMPARISON.summaries(),
    output:
        mnist=COMPARISON.files("comparison_mnist"),
        efficiency=COMPARISON.files("comparison_efficiency"),
        time=COMPARISON.files("comparison_time"),
        regression=COMPARISON.files("comparison_regression"),
        classes=COMPARISON.files("comparison_classes"),
        claims=COMPARISON.claims,
    log:
        f"{LOGS}/tabulate_comparison.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        level=COMPARISON.settings["confidence_level"],
        seed=SEED,
        code=RUN.code("tabulate_comparison"),
    script:
        "../scripts/tabulate_comparison.py"


rule plot_comparison:
    input:
        predictions=COMPARISON.predictions,
    output:
        calibration=COMPARISON.files("comparison/calibration_{dataset}"),
        sizes=COMPARISON.files("comparison/sizes_{dataset}"),
    log:
        f"{LOGS}/plot_comparison/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        measures=lambda wildcards: list(COMPARISON.measures(wildcards.dataset)),
        level=COMPARISON.settings["confidence_level"],
        code=RUN.code("plot_comparison"),
    script:
        "../scripts/plot_comparison.py"


rule comparison:
    input:
        COMPARISON.targets(),
