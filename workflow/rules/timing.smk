# Standard CP, optimized CP and ICP against the clock: Figures 1, 2, 3 and 5 (docs/timing.md).

TIMING = RUN.studies["timing"]


rule make_timing_data:
    output:
        f"{RESULTS}/timing/data/{{repetition}}.npz",
    log:
        f"{LOGS}/make_timing_data/{{repetition}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=TIMING.megabytes(),
        runtime=10,
    params:
        n=max(TIMING.settings["sizes"]),
        test_points=TIMING.settings["test_points"],
        features=TIMING.settings["features"],
        seed=SEED,
        code=RUN.code("make_timing_data"),
    script:
        "../scripts/make_timing_data.py"


rule time_measure:
    input:
        data=rules.make_timing_data.output[0],
    output:
        f"{RESULTS}/timing/runs/{{measure}}/{{repetition}}.csv",
    log:
        f"{LOGS}/time_measure/{{measure}}/{{repetition}}.log",
    # Begun together, none is left to finish alone while the jobs that need all cores wait.
    priority: 1
    conda:
        ENV
    # It uses one thread, and asks for more so that fewer jobs disturb the clock.
    threads: ALL_CORES if TIMING.settings["alone"] else max(ALL_CORES // 2, 1)
    resources:
        slurm_extra="--exclusive",
        mem_mb=TIMING.megabytes(),
        runtime=TIMING.minutes(),
    params:
        measure=lambda wildcards: config["measures"][wildcards.measure],
        sizes=sorted(TIMING.settings["sizes"]),
        training_budget=TIMING.settings["training_budget_seconds"],
        prediction_budget=TIMING.settings["prediction_budget_seconds"],
        enough=TIMING.settings["enough_seconds"],
        alone=TIMING.settings["alone"],
        seed=SEED,
        code=RUN.code("time_measure"),
    script:
        "../scripts/time_measure.py"


# The measures share a job, since its imports and worker processes take longer to start than most take to time.
rule time_parallel:
    output:
        f"{RESULTS}/timing/parallel/{{scale}}.csv",
    log:
        f"{LOGS}/time_parallel/{{scale}}.log",
    wildcard_constraints:
        scale="small|large",
    conda:
        ENV
    threads: ALL_CORES
    resources:
        slurm_extra="--exclusive",
        mem_mb=TIMING.megabytes(),
        runtime=TIMING.parallel_minutes,
    params:
        measures=lambda wildcards: TIMING.parallel_measures(wildcards.scale),
        scale=TIMING.scale,
        features=TIMING.settings["features"],
        training_budget=TIMING.parallel["training_budget_seconds"],
        seed=SEED,
        code=RUN.code("time_parallel"),
    script:
        "../scripts/time_parallel.py"


rule gather_timing:
    input:
        runs=TIMING.runs(),
    output:
        TIMING.cells,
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
        code=RUN.code("gather_timing"),
    script:
        "../scripts/gather_timing.py"


rule plot_timing:
    input:
        cells=TIMING.cells,
    output:
        prediction=TIMING.files("fig1_prediction_time"),
        training=TIMING.files("fig2_training_time"),
        regression=TIMING.files("fig3_regression_time"),
        simplified=TIMING.files("fig5_simplified_knn"),
    log:
        f"{LOGS}/plot_timing.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        budget=TIMING.settings["prediction_budget_seconds"],
        forests=[TIMING.first_of_type("forest"), TIMING.first_of_type("forest_residual")],
        code=RUN.code("plot_timing"),
    script:
        "../scripts/plot_timing.py"


rule tabulate_timing:
    input:
        cells=TIMING.cells,
        parallel=TIMING.parallel_runs(),
    output:
        headline=TIMING.files("headline_times"),
        parallel=TIMING.files("parallel"),
        estimates=TIMING.files("estimate_check"),
        claims=TIMING.claims,
    log:
        f"{LOGS}/tabulate_timing.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        alone=TIMING.settings["alone"],
        seed=SEED,
        code=RUN.code("tabulate_timing"),
    script:
        "../scripts/tabulate_timing.py"


rule timing:
    input:
        TIMING.targets(),
