# B′, the number of samples that the optimized bootstrap needs: Figure 4 (docs/timing.md).


rule simulate_bootstrap:
    input:
        code=modules("measures/_samples.py", "studies/bootstrap/simulation.py", "studies/bootstrap/expectation.py"),
    output:
        raw_result(f"{RESULTS}/bootstrap/samples.csv"),
    log:
        f"{LOGS}/simulate_bootstrap.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        grid=config["bootstrap"],
        seed=SEED,
    script:
        "../scripts/simulate_bootstrap.py"


rule summarise_bootstrap:
    input:
        counts=rules.simulate_bootstrap.output[0],
        code=modules("studies/figures.py", "studies/tables.py", "studies/claims.py")
        + modules("studies/bootstrap/figure.py", "studies/bootstrap/summary.py"),
    output:
        **figure("fig4_bootstrap_samples", "bootstrap", "Figure 4: bootstrap samples needed"),
        **table(
            "bootstrap_samples",
            "bootstrap",
            "B′, simulated and in closed form",
            keys=["ensemble_size", "n", "repetitions"],
            deterministic=["mean_samples", "expected_samples"],
        ),
        claims=claims_file("bootstrap"),
    log:
        f"{LOGS}/summarise_bootstrap.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
    script:
        "../scripts/summarise_bootstrap.py"


rule bootstrap:
    input:
        stage_outputs("bootstrap"),
