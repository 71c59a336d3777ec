# Set sizes and interval widths on real tables, beside MAPIE's methods and LightGBM (docs/efficiency.md).
# The sides are separate jobs, so a change to a measure reruns no peer. They count CPU time, so they may run side by side.

EFFICIENCY = RUN.studies["efficiency"]


rule try_peers:
    output:
        EFFICIENCY.cell("peers"),
    log:
        f"{LOGS}/try_peers/{{part}}/{{table}}_{{n}}.log",
    wildcard_constraints:
        n=r"\d+",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        plan=EFFICIENCY.plan,
        code=RUN.code("try_peers"),
    script:
        "../scripts/try_peers.py"


rule try_ours:
    output:
        EFFICIENCY.cell("ours"),
    log:
        f"{LOGS}/try_ours/{{part}}/{{table}}_{{n}}.log",
    wildcard_constraints:
        n=r"\d+",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        plan=EFFICIENCY.plan,
        code=RUN.code("try_ours"),
    script:
        "../scripts/try_ours.py"


rule summarise_efficiency:
    input:
        ours=EFFICIENCY.cells("ours", "small"),
        peers=EFFICIENCY.cells("peers", "small"),
        large_ours=EFFICIENCY.cells("ours", "large"),
        large_peers=EFFICIENCY.cells("peers", "large"),
    output:
        trials=EFFICIENCY.trials("small"),
        large_trials=EFFICIENCY.trials("large"),
        large_figure=EFFICIENCY.files("efficiency_large"),
        large_by_table=EFFICIENCY.files("efficiency_large_by_table"),
        figure=EFFICIENCY.files("efficiency"),
        overall=EFFICIENCY.files("efficiency_overall"),
        by_table=EFFICIENCY.files("efficiency_by_table"),
        claims=EFFICIENCY.claims,
    log:
        f"{LOGS}/summarise_efficiency.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_efficiency"),
    script:
        "../scripts/summarise_efficiency.py"


rule efficiency:
    input:
        EFFICIENCY.targets(),
