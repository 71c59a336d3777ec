# Probabilities and the drift monitor, beside their peers (docs/decisions.md).

DECISIONS = RUN.studies["decisions"]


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
        plans=DECISIONS.plans(),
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
