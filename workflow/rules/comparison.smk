# Full CP against ICP on real data: p-values, then tables, figures and claims.


include: "comparison_inputs.smk"


PREDICTING_CODE = core_modules() + modules(
    "studies/measures.py", "studies/stopwatch.py", "studies/comparison/predictions.py"
)
PAIR_KEYS = ["dataset", "measure", "n_train", "n_test", "confidence_level"]


wildcard_constraints:
    shard=r"\d+",
    shards=r"\d+",


rule predict_shard:
    input:
        data=prepared("{dataset}"),
        code=PREDICTING_CODE,
    output:
        predictions=f"{SHARD}.npz",
        times=f"{SHARD}.json",
    log:
        f"{LOGS}/predict_shard/{{dataset}}/{{measure}}-{{shard}}-of-{{shards}}.log",
    conda:
        ENV
    # Its times go into a table, so no other job may run beside it.
    threads: workflow.cores
    resources:
        mem_mb=prediction_memory,
        # Minutes: refits read 10⁷ values a second or more.
        runtime=lambda wildcards: 60 + int(COMPARISON["refit_budget"] / int(wildcards.shards) / 1e7 / 60),
        slurm_extra="--exclusive",
    params:
        measure=lambda wildcards: config["measures"][wildcards.measure],
        settings=prediction_settings,
    script:
        "../scripts/predict_shard.py"


rule merge_shards:
    input:
        shards=lambda wildcards: shard_files(wildcards.dataset, wildcards.measure, ".npz"),
        code=modules("studies/comparison/outcomes.py"),
    output:
        PREDICTIONS,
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
    script:
        "../scripts/merge_shards.py"


rule time_standard_cp:
    input:
        data=prepared("{dataset}"),
        code=PREDICTING_CODE + modules("studies/comparison/standard.py"),
    output:
        STANDARD_TIME,
    log:
        f"{LOGS}/time_standard_cp/{{dataset}}/{{measure}}.log",
    conda:
        ENV
    # It uses one thread, and asks for all so that no other job disturbs the clock.
    threads: workflow.cores
    resources:
        mem_mb=prediction_memory,
        runtime=30 + int(COMPARISON["standard_budget_seconds"] / 60),
        slurm_extra="--exclusive",
    params:
        measure=lambda wildcards: config["measures"][wildcards.measure],
        budget=COMPARISON["standard_budget_seconds"],
        enough=COMPARISON["enough_seconds"],
        seed=SEED,
    script:
        "../scripts/time_standard_cp.py"


rule summarise_comparison:
    input:
        unpack(results_to_summarise),
        record=lambda wildcards: download_record(wildcards.dataset),
        code=modules("metrics.py", "studies/comparison/summary.py", "studies/comparison/published.py"),
    output:
        COMPARISON_SUMMARY,
    log:
        f"{LOGS}/summarise_comparison/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        source=lambda wildcards: source_of(wildcards.dataset),
        task=lambda wildcards: task_of(wildcards.dataset),
        random_split=lambda wildcards: is_random_split(wildcards.dataset),
        measures=lambda wildcards: measures_for(wildcards.dataset),
        level=COMPARISON["confidence_level"],
        seed=SEED,
    script:
        "../scripts/summarise_comparison.py"


rule tabulate_comparison:
    input:
        summaries=[raw_result(COMPARISON_SUMMARY.format(dataset=name)) for name in COMPARED],
        code=modules("studies/tables.py", "studies/comparison/tables.py", "studies/comparison/claims.py"),
    output:
        efficiency=table(
            "comparison_efficiency",
            "comparison",
            "Classification: full CP against ICP",
            keys=PAIR_KEYS,
            deterministic=expand("{method}_{name}", method=["cp", "icp"], name=["fuzziness", "error", "set_size"]),
        ).values(),
        time=table("comparison_time", "comparison", "Time for a whole data set").values(),
        regression=table(
            "comparison_regression",
            "comparison",
            "Regression: full CP against ICP",
            keys=PAIR_KEYS,
            deterministic=["cp_coverage", "icp_coverage", "cp_width", "icp_width"],
        ).values(),
        classes=table("comparison_classes", "comparison", "Coverage by class").values(),
        claims=claims_file("comparison"),
    log:
        f"{LOGS}/tabulate_comparison.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        level=COMPARISON["confidence_level"],
        seed=SEED,
    script:
        "../scripts/tabulate_comparison.py"


rule plot_comparison:
    input:
        predictions=lambda wildcards: expand(
            PREDICTIONS, dataset=wildcards.dataset, measure=measures_for(wildcards.dataset)
        ),
        code=modules("plots.py", "studies/figures.py", "studies/comparison/plots.py"),
    output:
        calibration=figure(
            "comparison/calibration_{dataset}",
            "comparison",
            "Calibration on {dataset}",
            "calibration",
            dataset=COMPARED,
        ).values(),
        sizes=figure(
            "comparison/sizes_{dataset}",
            "comparison",
            "Prediction sizes on {dataset}",
            "prediction_sizes",
            dataset=COMPARED,
        ).values(),
    log:
        f"{LOGS}/plot_comparison/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        measures=lambda wildcards: list(measures_for(wildcards.dataset)),
        level=COMPARISON["confidence_level"],
    script:
        "../scripts/plot_comparison.py"


rule comparison:
    input:
        stage_outputs("comparison"),
