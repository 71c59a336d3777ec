# The second study: how UMAP layouts of k-MST and k-NN graphs, and full k-NN CP, depend on k.


include: "sensitivity_inputs.smk"


rule prepare_points:
    input:
        record=downloaded,
        tables=lambda wildcards: sweep_tables(wildcards.dataset),
        code=sensitivity_modules("data"),
        reader=lambda wildcards: modules("_tabular") if sweep_tables(wildcards.dataset) else [],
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
        source=lambda wildcards: sweep_source(wildcards.dataset),
    script:
        "../scripts/prepare_points.py"


# Many values of k share a job, since loading umap takes seconds. A job that is stopped resumes at the next k.
rule sweep_layouts:
    input:
        points=rules.prepare_points.output[0],
        code=sensitivity_modules(
            "graphs",
            "kmst",
            "layout",
            "neighbours",
            "plan",
            "ranking",
            "runs",
            "sortedness",
            "sweep",
            "variants",
        ),
    output:
        SWEEP_FILE,
    log:
        f"{LOGS}/sweep_layouts/{{dataset}}-{{mode}}-{{repeat}}.log",
    wildcard_constraints:
        mode="published|corrected",
        repeat=r"\d+",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=3000,
        runtime=lambda wildcards: 120 if "builtin" in sweep_source(wildcards.dataset) else 1440,
    params:
        plan=SWEEP_PLAN,
        layout_ks=sorted(SENSITIVITY["layout_ks"]),
        epochs=SENSITIVITY["epochs"],
        seed=SEED,
    script:
        "../scripts/sweep_layouts.py"


rule collect_sortedness:
    input:
        sweeps=lambda wildcards: sweep_files(SWEPT),
        code=sensitivity_modules("plan", "summary"),
    output:
        scores=raw_result(f"{RESULTS}/sensitivity/sortedness.csv"),
        changes=raw_result(f"{RESULTS}/sensitivity/s_delta.csv"),
    log:
        f"{LOGS}/collect_sortedness.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        jobs=lambda wildcards: sweep_jobs(SWEPT),
        plan=SWEEP_PLAN,
        repeats=SENSITIVITY["repeats"],
        seed=SEED,
    script:
        "../scripts/collect_sortedness.py"


rule tabulate_sensitivity:
    input:
        scores=rules.collect_sortedness.output.scores,
        changes=rules.collect_sortedness.output.changes,
        records=download_records(SWEPT),
        code=sensitivity_modules("claims", "summary", "table")
        + modules("studies/sensitivity/published.csv", "studies/tables.py"),
    output:
        **table("sensitivity", "sensitivity", "Sortedness of k-MST and k-NN layouts, beside the published values"),
        claims=claims_file("sensitivity"),
    log:
        f"{LOGS}/tabulate_sensitivity.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        absent=ABSENT_TABLES,
        deltas=SENSITIVITY["deltas"],
        seed=SEED,
    script:
        "../scripts/tabulate_sensitivity.py"


rule plot_sortedness:
    input:
        scores=rules.collect_sortedness.output.scores,
        changes=rules.collect_sortedness.output.changes,
        code=sensitivity_modules("plots/boxes", "plots/curves", "plots/panels") + modules("studies/figures.py"),
    output:
        by_dataset=figure(
            "sensitivity/by_dataset", "sensitivity", "Sortedness against k", caption="sensitivity_by_dataset"
        ).values(),
        smoothed_scaled=figure(
            "sensitivity/smoothed_scaled",
            "sensitivity",
            "Scaled sortedness, smoothed over data sets",
            caption="sensitivity_smoothed_scaled",
        ).values(),
        smoothed=figure(
            "sensitivity/smoothed",
            "sensitivity",
            "Sortedness, smoothed over data sets",
            caption="sensitivity_smoothed",
        ).values(),
        s_delta=figure(
            "sensitivity/s_delta",
            "sensitivity",
            "Sensitivity to a change of k",
            caption="sensitivity_s_delta",
        ).values(),
        binned=figure(
            "sensitivity/binned", "sensitivity", "Sortedness in bins of k", caption="sensitivity_binned"
        ).values(),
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
    script:
        "../scripts/plot_sortedness.py"


rule plot_layouts:
    input:
        sweeps=lambda wildcards: sweep_files([wildcards.dataset]),
        code=sensitivity_modules("plots/layouts", "plots/panels") + modules("studies/figures.py"),
    output:
        **figure(
            "sensitivity/layouts_{dataset}",
            "sensitivity",
            "Layouts of {dataset}",
            caption="sensitivity_layouts",
            dataset=SWEPT,
        ),
    log:
        f"{LOGS}/plot_layouts/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        jobs=lambda wildcards: sweep_jobs([wildcards.dataset]),
        ks=sorted(SENSITIVITY["layout_ks"]),
    script:
        "../scripts/plot_layouts.py"


rule sweep_fuzziness:
    input:
        data=prepared("{dataset}"),
        code=sensitivity_modules("conformal", "plan") + modules("metrics.py") + core_modules(),
    output:
        FUZZINESS_FILE,
    log:
        f"{LOGS}/sweep_fuzziness/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=4000,
        runtime=120,
    params:
        plan=SWEEP_PLAN,
        repeats=SENSITIVITY["repeats"],
        test_rows=SENSITIVITY["conformal_test_rows"],
        seed=SEED,
    script:
        "../scripts/sweep_fuzziness.py"


rule summarise_fuzziness:
    input:
        curves=lambda wildcards: [
            FUZZINESS_FILE.format(dataset=name) for name in fuzziness_datasets() if is_available(name)
        ],
        records=download_records(fuzziness_datasets()),
        code=sensitivity_modules("conformal_table", "plan", "plots/fuzziness", "plots/panels", "summary")
        + modules("studies/figures.py", "studies/tables.py"),
    output:
        **figure(
            "sensitivity/fuzziness",
            "sensitivity",
            "Fuzziness of full k-NN CP against k",
            caption="sensitivity_fuzziness",
        ),
        **table(
            "sensitivity_conformal",
            "sensitivity",
            "How full k-NN CP depends on k",
            keys=["dataset", "n_test", "best_k"],
            deterministic=["best_fuzziness"],
        ),
        curves=raw_result(f"{RESULTS}/sensitivity/fuzziness.csv"),
    log:
        f"{LOGS}/summarise_fuzziness.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        datasets=lambda wildcards: list(filter(is_available, fuzziness_datasets())),
        plan=SWEEP_PLAN,
        repeats=SENSITIVITY["repeats"],
        seed=SEED,
    script:
        "../scripts/summarise_fuzziness.py"


rule sensitivity:
    input:
        stage_outputs("sensitivity"),
