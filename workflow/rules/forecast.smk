# Forecasts of later rows, beside the published loss of Chronos-Bolt and beside automatic ETS.
# The study runs only by name. ETS has jobs of its own, so a change to the forecaster reruns none of them.

FORECAST = RUN.studies["forecast"]


rule try_ets:
    output:
        FORECAST.cell("ets"),
    log:
        f"{LOGS}/try_ets/{{name}}.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        origins=FORECAST.settings["origins"],
        seed=SEED,
        code=RUN.code("try_ets"),
    script:
        "../scripts/try_ets.py"


rule time_ets:
    output:
        FORECAST.ets_times,
    log:
        f"{LOGS}/time_ets.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        timed_series=FORECAST.settings["timed_series"],
        seed=SEED,
        code=RUN.code("time_ets"),
    script:
        "../scripts/time_ets.py"


rule forecast_set:
    output:
        scores=FORECAST.cell("sets"),
        steps=FORECAST.cell("steps"),
    log:
        f"{LOGS}/forecast_set/{{name}}.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        most_series=FORECAST.settings["most_series"],
        seed=SEED,
        code=RUN.code("forecast_set"),
    script:
        "../scripts/forecast_set.py"


rule forecast_single:
    output:
        FORECAST.cell("singles"),
    log:
        f"{LOGS}/forecast_single/{{name}}.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        origins=FORECAST.settings["origins"],
        seed=SEED,
        code=RUN.code("forecast_single"),
    script:
        "../scripts/forecast_single.py"


rule forecast_case:
    output:
        FORECAST.cell("cases"),
    log:
        f"{LOGS}/forecast_case/{{name}}.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        draws=FORECAST.settings["draws"],
        seed=SEED,
        code=RUN.code("forecast_case"),
    script:
        "../scripts/forecast_case.py"


rule summarise_forecast:
    input:
        sets=FORECAST.cells("sets", "sets"),
        steps=FORECAST.cells("steps", "sets"),
        singles=FORECAST.cells("singles", "singles"),
        ets=FORECAST.cells("ets", "singles"),
        cases=FORECAST.cells("cases", "cases"),
        ets_times=FORECAST.ets_times,
        published=FORECAST.published,
    output:
        steps=FORECAST.gathered("steps"),
        origins=FORECAST.gathered("origins"),
        draws=FORECAST.gathered("draws"),
        figure=FORECAST.files("forecast"),
        sets=FORECAST.files("forecast_sets"),
        singles=FORECAST.files("forecast_singles"),
        cases=FORECAST.files("forecast_cases"),
        claims=FORECAST.claims,
    log:
        f"{LOGS}/summarise_forecast.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_forecast"),
    script:
        "../scripts/summarise_forecast.py"


rule forecast:
    input:
        FORECAST.targets(),
