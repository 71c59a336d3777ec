# Join the studies: the claims table, one page that holds everything, and the copy kept as a reference.

from exactcp_studies.planning.report import Report

REPORT = Report(RUN, asked=workflow.dag_settings.targets if workflow.dag_settings else ())


rule join_claims:
    input:
        REPORT.required_claims(),
    output:
        csv=report(REPORT.claims_table["csv"], "../report/claims.rst", "Report", labels={"Result": "Claims"}),
        md=REPORT.claims_table["md"],
    log:
        f"{LOGS}/join_claims.log",
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        claims=REPORT.claim_files,
        optional_files=REPORT.optional_files,
        code=RUN.code("join_claims"),
    script:
        "../scripts/join_claims.py"


rule report:
    input:
        REPORT.targets(),
        REPORT.captions,
        claims_table=REPORT.claims_table.values(),
        records=AVAILABILITY.all_records(),
    output:
        REPORT.page,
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
        exhibits=REPORT.exhibits,
        claims=REPORT.claim_files,
        config=config,
        reference=str(REPORT.reference),
        optional_files=REPORT.optional_files,
        code=RUN.code("report"),
    script:
        "../scripts/report.py"


# No declared outputs: Snakemake would delete the committed files before it had their replacements.
rule reference:
    input:
        REPORT.page,
        REPORT.targets(),
        REPORT.captions,
        claims_table=REPORT.claims_table.values(),
        records=AVAILABILITY.all_records(),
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
        exhibits=REPORT.exhibits,
        claims=REPORT.claim_files,
        config=config,
        raw_results=REPORT.raw_results,
        output_dir=str(RUN.output_dir),
        code=RUN.code("reference"),
    script:
        "../scripts/reference.py"
