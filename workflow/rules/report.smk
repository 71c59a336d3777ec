# Join the stages: the claims table, one page that holds everything, and the copy kept as a reference.


include: "report_inputs.smk"


rule join_claims:
    input:
        claims=[CLAIMS[stage] for stage in STAGES if stage in CLAIMS],
        code=modules("studies/claims.py", "studies/tables.py"),
    output:
        **table("claims", "report", "Claims"),
    log:
        f"{LOGS}/join_claims.log",
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    script:
        "../scripts/join_claims.py"


rule report:
    input:
        stage_outputs(*STAGES, "report"),
        **report_inputs(),
    output:
        REPORT,
    log:
        f"{LOGS}/report.log",
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        exhibits=EXHIBITS,
        config=config,
        reference=str(COMMITTED_REFERENCE),
        optional_files=optional_files,
    script:
        "../scripts/report.py"


# No declared outputs: Snakemake would delete the committed files before it had their replacements.
rule reference:
    input:
        REPORT,
        stage_outputs(*STAGES, "report"),
        **report_inputs(),
    log:
        f"{LOGS}/reference.log",
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        exhibits=EXHIBITS,
        config=config,
        raw_results=RAW_RESULTS,
        output_dir=str(OUTPUT),
    script:
        "../scripts/reference.py"
