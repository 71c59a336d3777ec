# Speed and memory beside plain k-NN and other conformal libraries (docs/performance.md).

BENCHMARK = RUN.studies["benchmark"]


rule run_benchmark:
    input:
        mnist=BENCHMARK.mnist,
    output:
        BENCHMARK.stored("{part}"),
    log:
        f"{LOGS}/run_benchmark/{{part}}.log",
    wildcard_constraints:
        part="|".join(BENCHMARK.parts),
    conda:
        PEERS_ENV
    threads: ALL_CORES
    resources:
        slurm_extra="--exclusive",
        mem_mb=BENCHMARK.megabytes(),
        runtime=120,
    params:
        settings=BENCHMARK.settings,
        seed=SEED,
        code=RUN.code("run_benchmark"),
    script:
        "../scripts/run_benchmark.py"


rule summarise_benchmark:
    input:
        **{part: BENCHMARK.stored(part) for part in BENCHMARK.parts},
    output:
        ratio_figure=BENCHMARK.files("benchmark_ratios"),
        ratios=BENCHMARK.files("benchmark"),
        costs=BENCHMARK.files("benchmark_costs"),
        growth_figure=BENCHMARK.files("benchmark_growth"),
        memory=BENCHMARK.files("benchmark_memory"),
        distortions=BENCHMARK.files("benchmark_distortions"),
        startup=BENCHMARK.files("benchmark_startup"),
    log:
        f"{LOGS}/summarise_benchmark.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        code=RUN.code("summarise_benchmark"),
    script:
        "../scripts/summarise_benchmark.py"


rule benchmark:
    input:
        BENCHMARK.targets(),
