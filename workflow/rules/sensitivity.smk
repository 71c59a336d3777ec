# The second study: how UMAP layouts of k-MST and k-NN graphs, and full k-NN CP, depend on k.

SENSITIVITY = RUN.studies["sensitivity"]


rule prepare_points:
    input:
        record=lambda wildcards: ancient(AVAILABILITY.records(wildcards.dataset)),
        tables=lambda wildcards: SENSITIVITY.tables(wildcards.dataset),
    output:
        f"{RESULTS}/sensitivity/points/{{dataset}}.npz",
    log:
        f"{LOGS}/prepare_points/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: 2000 + 20 * int(input.size_mb),
        runtime=20,
    params:
        source=lambda wildcards: SENSITIVITY.source(wildcards.dataset),
        code=RUN.code("prepare_points"),
    script:
        "../scripts/prepare_points.py"


# In a new environment this takes a minute or two, which every sweep that started meanwhile would spend as well.
rule compile_layouts:
    output:
        touch(f"{RESULTS}/sensitivity/compiled"),
    log:
        f"{LOGS}/compile_layouts.log",
    priority: 1
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=3000,
        runtime=20,
    params:
        code=RUN.code("compile_layouts"),
    script:
        "../scripts/compile_layouts.py"


# All values of k share a job, since they are laid out together. A job that is stopped keeps its finished layouts.
rule sweep_layouts:
    input:
        points=rules.prepare_points.output[0],
        compiled=ancient(rules.compile_layouts.output[0]),
    output:
        f"{RESULTS}/sensitivity/sweeps/{{dataset}}/{{mode}}-{{repeat}}.npz",
    log:
        f"{LOGS}/sweep_layouts/{{dataset}}-{{mode}}-{{repeat}}.log",
    wildcard_constraints:
        mode="published|corrected",
        repeat=r"\d+",
    # These are the longest jobs. Begun together, none is left to finish alone while the timed jobs wait.
    priority: 1
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=3000,
        runtime=lambda wildcards: 120 if "builtin" in SENSITIVITY.source(wildcards.dataset) else 1440,
    params:
        plan=SENSITIVITY.plan,
        layout_ks=sorted(SENSITIVITY.settings["layout_ks"]),
        epochs=SENSITIVITY.settings["epochs"],
        seed=SEED,
        code=RUN.code("sweep_layouts"),
    script:
        "../scripts/sweep_layouts.py"


rule collect_sortedness:
    input:
        sweeps=lambda wildcards: SENSITIVITY.sweeps(SENSITIVITY.datasets()),
    output:
        scores=f"{RESULTS}/sensitivity/sortedness.csv",
        changes=f"{RESULTS}/sensitivity/s_delta.csv",
    log:
        f"{LOGS}/collect_sortedness.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        jobs=lambda wildcards: SENSITIVITY.sweep_jobs(SENSITIVITY.datasets()),
        plan=SENSITIVITY.plan,
        repeats=SENSITIVITY.settings["repeats"],
        seed=SEED,
        code=RUN.code("collect_sortedness"),
    script:
        "../scripts/collect_sortedness.py"


rule tabulate_sensitivity:
    input:
        scores=rules.collect_sortedness.output.scores,
        changes=rules.collect_sortedness.output.changes,
        records=AVAILABILITY.records(*SENSITIVITY.datasets()),
    output:
        **SENSITIVITY.outputs("sensitivity"),
        claims=SENSITIVITY.claims,
    log:
        f"{LOGS}/tabulate_sensitivity.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        absent=SENSITIVITY.absent_tables(),
        deltas=SENSITIVITY.settings["deltas"],
        seed=SEED,
        code=RUN.code("tabulate_sensitivity"),
    script:
        "../scripts/tabulate_sensitivity.py"


rule plot_sortedness:
    input:
        scores=rules.collect_sortedness.output.scores,
        changes=rules.collect_sortedness.output.changes,
    output:
        by_dataset=SENSITIVITY.files("sensitivity/by_dataset"),
        smoothed_scaled=SENSITIVITY.files("sensitivity/smoothed_scaled"),
        smoothed=SENSITIVITY.files("sensitivity/smoothed"),
        s_delta=SENSITIVITY.files("sensitivity/s_delta"),
        binned=SENSITIVITY.files("sensitivity/binned"),
    log:
        f"{LOGS}/plot_sortedness.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("plot_sortedness"),
    script:
        "../scripts/plot_sortedness.py"


rule plot_layouts:
    input:
        sweeps=lambda wildcards: SENSITIVITY.sweeps([wildcards.dataset]),
    output:
        **SENSITIVITY.outputs("sensitivity/layouts_{dataset}"),
    log:
        f"{LOGS}/plot_layouts/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        jobs=lambda wildcards: SENSITIVITY.sweep_jobs([wildcards.dataset]),
        ks=sorted(SENSITIVITY.settings["layout_ks"]),
        code=RUN.code("plot_layouts"),
    script:
        "../scripts/plot_layouts.py"


rule sweep_fuzziness:
    input:
        data=DATASETS.prepared("{dataset}"),
    output:
        f"{RESULTS}/sensitivity/conformal/{{dataset}}.csv",
    log:
        f"{LOGS}/sweep_fuzziness/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=4000,
        runtime=120,
    params:
        plan=SENSITIVITY.plan,
        repeats=SENSITIVITY.settings["repeats"],
        test_rows=SENSITIVITY.settings["conformal_test_rows"],
        seed=SEED,
        code=RUN.code("sweep_fuzziness"),
    script:
        "../scripts/sweep_fuzziness.py"


rule summarise_fuzziness:
    input:
        curves=SENSITIVITY.fuzziness_curves,
        records=AVAILABILITY.records(*SENSITIVITY.fuzziness_datasets()),
    output:
        **SENSITIVITY.outputs("sensitivity/fuzziness"),
        **SENSITIVITY.outputs("sensitivity_conformal"),
        curves=f"{RESULTS}/sensitivity/fuzziness.csv",
    log:
        f"{LOGS}/summarise_fuzziness.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        datasets=SENSITIVITY.available_fuzziness_datasets,
        plan=SENSITIVITY.plan,
        repeats=SENSITIVITY.settings["repeats"],
        seed=SEED,
        code=RUN.code("summarise_fuzziness"),
    script:
        "../scripts/summarise_fuzziness.py"


rule sensitivity:
    input:
        SENSITIVITY.targets(),
