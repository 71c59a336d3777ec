# Selection, probabilities and the drift monitor, beside their peers (docs/decisions.md).

DECISIONS = RUN.studies["decisions"]


rule try_selection:
    output:
        DECISIONS.cell(),
    log:
        f"{LOGS}/try_selection/{{table}}_{{n}}.log",
    wildcard_constraints:
        n=r"\d+",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        plan=DECISIONS.plan,
        code=RUN.code("try_selection"),
    script:
        "../scripts/try_selection.py"


rule summarise_selection:
    input:
        list(DECISIONS.cells()),
    output:
        **DECISIONS.outputs("decisions_selection"),
        trials=DECISIONS.trials,
        claims=DECISIONS.claims,
    log:
        f"{LOGS}/summarise_selection.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_selection"),
    script:
        "../scripts/summarise_selection.py"


rule score_probabilities:
    output:
        **DECISIONS.outputs("decisions_brier"),
    log:
        f"{LOGS}/score_probabilities.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        plans=DECISIONS.plans(DECISIONS.settings),
        code=RUN.code("score_probabilities"),
    script:
        "../scripts/score_probabilities.py"


rule count_alarm_delays:
    output:
        **DECISIONS.outputs("decisions_delay"),
    log:
        f"{LOGS}/count_alarm_delays.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        delay=DECISIONS.settings["delay"],
        seed=SEED,
        code=RUN.code("count_alarm_delays"),
    script:
        "../scripts/count_alarm_delays.py"


rule decisions:
    input:
        DECISIONS.targets(),
