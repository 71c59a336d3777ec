# Speed, memory and set size beside scikit-learn and other conformal libraries (docs/performance.md).

BENCHMARK = config["benchmark"]
BENCHMARK_PART = f"{RESULTS}/benchmark/{{part}}.csv"
BENCHMARK_PARTS = {
    part: raw_result(BENCHMARK_PART.format(part=part))
    for part in ("speed", "growth", "memory", "distortions", "startup", "peers")
}
BENCHMARK_SUMMARY_CODE = modules(*(f"studies/benchmark/{name}.py" for name in ("ratios", "tables", "figures")))


rule run_benchmark:
    input:
        mnist=lambda wildcards: (
            [prepared("mnist")]
            if wildcards.part in ("speed", "memory") and "mnist" in COMPARED and is_available("mnist")
            else []
        ),
        code=core_modules() + [file for file in modules("studies/benchmark") if file not in BENCHMARK_SUMMARY_CODE],
    output:
        BENCHMARK_PART,
    log:
        f"{LOGS}/run_benchmark/{{part}}.log",
    wildcard_constraints:
        part="|".join(BENCHMARK_PARTS),
    conda:
        str(Path(ENV).with_name("benchmark.yaml"))
    threads: workflow.cores
    resources:
        slurm_extra="--exclusive",
        mem_mb=4000 + BENCHMARK["largest_examples"] * BENCHMARK["features"] * 8 * 4 // 10**6,
        runtime=120,
    params:
        settings=BENCHMARK,
        seed=SEED,
    script:
        "../scripts/run_benchmark.py"


rule summarise_benchmark:
    input:
        **BENCHMARK_PARTS,
        code=BENCHMARK_SUMMARY_CODE + modules("studies/figures.py", "studies/tables.py", "studies/labels.py"),
    output:
        ratio_figure=list(figure("benchmark_ratios", "benchmark", "Time against the baselines").values()),
        ratios=list(table("benchmark", "benchmark", "Time against the baselines, with the targets").values()),
        costs=list(table("benchmark_costs", "benchmark", "What each measure costs").values()),
        growth_figure=list(figure("benchmark_growth", "benchmark", "How the costs grow").values()),
        memory=list(table("benchmark_memory", "benchmark", "Peak memory").values()),
        distortions=list(table("benchmark_distortions", "benchmark", "Data that is hard on the shortcuts").values()),
        startup=list(table("benchmark_startup", "benchmark", "Imports and first calls").values()),
        peers=list(table("benchmark_peers", "benchmark", "Sets and intervals beside other libraries").values()),
    log:
        f"{LOGS}/summarise_benchmark.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    script:
        "../scripts/summarise_benchmark.py"


rule benchmark:
    input:
        stage_outputs("benchmark"),
