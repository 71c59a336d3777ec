# Fetch data sets, and split those of the comparison into training and test rows.


include: "data_inputs.smk"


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
        files=lambda wildcards: DOWNLOADS[wildcards.dataset],
        attempt=download_attempt,
    script:
        "../scripts/download.py"


rule prepare_dataset:
    input:
        record=downloaded,
        tables=lambda wildcards: table_files(wildcards.dataset),
        code=lambda wildcards: dataset_modules(wildcards.dataset),
    output:
        prepared("{dataset}"),
    log:
        f"{LOGS}/prepare_dataset/{{dataset}}.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: 2000 + 20 * int(input.size_mb),
        runtime=20,
    params:
        source=lambda wildcards: source_of(wildcards.dataset),
        checksums=download_checksums,
        seed=SEED,
    script:
        "../scripts/prepare_dataset.py"
