# Standard CP, optimized CP and ICP against the clock: Figures 1, 2, 3 and 5 (docs/timing.md).

TIMING = config["timing"]
PARALLEL = config["parallel"]

refuse_config(
    f"{section}.{key}: {name!r} is not in `measures`, which has {', '.join(config['measures'])}"
    for section, key in [("timing", "measures"), ("parallel", "measures"), ("parallel", "large_measures")]
    for name in config[section][key]
    if name not in config["measures"]
)

TIMING_CELLS = f"{RESULTS}/timing/cells.csv"
TIMING_DATA = f"{RESULTS}/timing/data/{{repetition}}.npz"
TIMING_RUN = f"{RESULTS}/timing/runs/{{measure}}/{{repetition}}.csv"
PARALLEL_RUN = f"{RESULTS}/timing/parallel/{{scale}}/{{measure}}.csv"
PARALLEL_SCALES = {
    "small": {
        "variants": ["standard", "optimized"],
        "examples": PARALLEL["examples"],
        "budget": PARALLEL["budget_seconds"],
    },
    "large": {
        "variants": ["optimized"],
        "examples": PARALLEL["large_examples"],
        "budget": PARALLEL["large_budget_seconds"],
    },
}
CLOCKED_CODE = core_modules() + modules(
    "studies/measures.py", "studies/stopwatch.py", "studies/timing/data.py", "studies/timing/cells.py"
)
SUMMARY_CODE = modules("studies/labels.py", "studies/timing/summary.py")
# Room for several copies of the largest training set, at 8 bytes a number.
TIMING_MEMORY = 1500 + max(*TIMING["sizes"], PARALLEL["large_examples"]) * TIMING["features"] * 8 * 10 // 10**6


wildcard_constraints:
    repetition=r"\d+",
    scale="small|large",


rule make_timing_data:
    input:
        code=modules("studies/timing/data.py"),
    output:
        TIMING_DATA,
    log:
        f"{LOGS}/make_timing_data/{{repetition}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=TIMING_MEMORY,
        runtime=10,
    params:
        n=max(TIMING["sizes"]),
        test_points=TIMING["test_points"],
        features=TIMING["features"],
        seed=SEED,
    script:
        "../scripts/make_timing_data.py"


rule time_measure:
    input:
        data=TIMING_DATA,
        code=CLOCKED_CODE,
    output:
        TIMING_RUN,
    log:
        f"{LOGS}/time_measure/{{measure}}/{{repetition}}.log",
    conda:
        ENV
    # It uses one thread, and asks for all so that no other job disturbs the clock.
    threads: workflow.cores
    resources:
        slurm_extra="--exclusive",
        mem_mb=TIMING_MEMORY,
        # Minutes. Of the three variants of a size, it is the standard one that uses up its budget.
        runtime=30
        + int(TIMING["training_budget_seconds"] + len(TIMING["sizes"]) * TIMING["prediction_budget_seconds"]) // 60,
    params:
        measure=lambda wildcards: config["measures"][wildcards.measure],
        sizes=sorted(TIMING["sizes"]),
        training_budget=TIMING["training_budget_seconds"],
        prediction_budget=TIMING["prediction_budget_seconds"],
        enough=TIMING["enough_seconds"],
        seed=SEED,
    script:
        "../scripts/time_measure.py"


rule time_parallel:
    input:
        code=CLOCKED_CODE + modules("studies/timing/parallel.py"),
    output:
        PARALLEL_RUN,
    log:
        f"{LOGS}/time_parallel/{{scale}}/{{measure}}.log",
    conda:
        ENV
    threads: workflow.cores
    resources:
        slurm_extra="--exclusive",
        mem_mb=TIMING_MEMORY,
        runtime=lambda wildcards: 30
        + int(PARALLEL["training_budget_seconds"] + 2 * PARALLEL_SCALES[wildcards.scale]["budget"]) // 60,
    params:
        measure=lambda wildcards: config["measures"][wildcards.measure],
        scale=lambda wildcards: PARALLEL_SCALES[wildcards.scale],
        features=TIMING["features"],
        training_budget=PARALLEL["training_budget_seconds"],
        seed=SEED,
    script:
        "../scripts/time_parallel.py"


rule gather_timing:
    input:
        runs=expand(TIMING_RUN, measure=TIMING["measures"], repetition=range(TIMING["repetitions"])),
    output:
        raw_result(TIMING_CELLS),
    log:
        f"{LOGS}/gather_timing.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
    script:
        "../scripts/gather_timing.py"


rule plot_timing:
    input:
        cells=TIMING_CELLS,
        code=SUMMARY_CODE + modules("studies/figures.py", "studies/timing/figures.py"),
    output:
        prediction=list(figure("fig1_prediction_time", "timing", "Figure 1: time to predict a point").values()),
        training=list(figure("fig2_training_time", "timing", "Figure 2: time to train").values()),
        regression=list(figure("fig3_regression_time", "timing", "Figure 3: k-NN regression").values()),
        simplified=list(figure("fig5_simplified_knn", "timing", "Figure 5: simplified k-NN and k-NN").values()),
    log:
        f"{LOGS}/plot_timing.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        budget=TIMING["prediction_budget_seconds"],
    script:
        "../scripts/plot_timing.py"


rule tabulate_timing:
    input:
        cells=TIMING_CELLS,
        parallel=expand(PARALLEL_RUN, scale="small", measure=PARALLEL["measures"])
        + expand(PARALLEL_RUN, scale="large", measure=PARALLEL["large_measures"]),
        code=SUMMARY_CODE
        + modules("studies/tables.py", "studies/claims.py")
        + modules("studies/timing/tables.py", "studies/timing/claims.py", "studies/timing/published.py"),
    output:
        headline=list(table("headline_times", "timing", "Time for a point, beside the paper's").values()),
        parallel=list(table("parallel", "timing", "One thread against all cores").values()),
        estimates=list(table("estimate_check", "timing", "Estimates against measurements").values()),
        claims=claims_file("timing"),
    log:
        f"{LOGS}/tabulate_timing.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
    script:
        "../scripts/tabulate_timing.py"


rule timing:
    input:
        stage_outputs("timing"),
