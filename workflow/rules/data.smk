# Fetch data sets, and split those of the comparison into training and test rows.


# A checkpoint, because the jobs that follow depend on whether the data set could be had.
checkpoint download:
    output:
        f"{RESULTS}/downloads/{{dataset}}.json",
    log:
        f"{LOGS}/download/{{dataset}}.log",
    # Compute nodes often have no network.
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        files=lambda wildcards: AVAILABILITY.files(wildcards.dataset),
        attempt=lambda wildcards: AVAILABILITY.attempt(wildcards.dataset, may_probe=workflow.is_main_process),
        code=RUN.code("download"),
    script:
        "../scripts/download.py"


rule prepare_dataset:
    input:
        # Ancient, since a change of mirror changes no result.
        record=lambda wildcards: ancient(AVAILABILITY.records(wildcards.dataset)),
        tables=lambda wildcards: DATASETS.tables(wildcards.dataset),
    output:
        DATASETS.prepared("{dataset}"),
    log:
        f"{LOGS}/prepare_dataset/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: 2000 + 20 * int(input.size_mb),
        runtime=20,
    params:
        source=lambda wildcards: DATASETS.source(wildcards.dataset),
        checksums=lambda wildcards: AVAILABILITY.checksums(wildcards.dataset),
        seed=SEED,
        code=RUN.code("prepare_dataset"),
    script:
        "../scripts/prepare_dataset.py"
