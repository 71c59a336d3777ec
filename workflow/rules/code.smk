# Make results depend on the library's code.


rule checksum_core:
    input:
        core_sources(),
    output:
        core_modules(),
    log:
        f"{LOGS}/checksum_core.log",
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    script:
        "../scripts/checksum_core.py"
