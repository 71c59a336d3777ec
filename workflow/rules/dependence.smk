# Coverage and width on repeats, over time and under shift, beside published results and MAPIE (docs/dependence.md).
# The study runs only by name. The sides are separate jobs, so a change to a measure reruns no peer.

DEPENDENCE = RUN.studies["dependence"]


rule download_elec2:
    output:
        DEPENDENCE.elec2,
    log:
        f"{LOGS}/download_elec2.log",
    # Compute nodes often have no network.
    localrule: True
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=20,
    params:
        code=RUN.code("download_elec2"),
    script:
        "../scripts/download_elec2.py"


rule shift_airfoil:
    input:
        expand(RUN.studies["clear"].data(), table="airfoil"),
    output:
        DEPENDENCE.airfoil,
    log:
        f"{LOGS}/shift_airfoil.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        settings=DEPENDENCE.settings["airfoil"],
        seed=SEED,
        code=RUN.code("shift_airfoil"),
    script:
        "../scripts/shift_airfoil.py"


rule try_dependence:
    input:
        DEPENDENCE.data,
    output:
        DEPENDENCE.cell("{part}", "ours"),
    log:
        f"{LOGS}/try_dependence/{{part}}/{{table}}.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        settings=DEPENDENCE.settings_of_part,
        seed=SEED,
        code=RUN.code("try_dependence"),
    script:
        "../scripts/try_dependence.py"


rule try_dependence_peers:
    input:
        DEPENDENCE.data,
    output:
        DEPENDENCE.cell("{part}", "peers"),
    log:
        f"{LOGS}/try_dependence_peers/{{part}}/{{table}}.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        settings=DEPENDENCE.settings_of_part,
        seed=SEED,
        code=RUN.code("try_dependence_peers"),
    script:
        "../scripts/try_dependence_peers.py"


rule time_steps:
    output:
        DEPENDENCE.steps,
    log:
        f"{LOGS}/time_steps.log",
    conda:
        ENV
    threads: ALL_CORES
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        sizes=DEPENDENCE.settings["steps"],
        seed=SEED,
        code=RUN.code("time_steps"),
    script:
        "../scripts/time_steps.py"


rule summarise_dependence:
    input:
        cells=DEPENDENCE.cells(),
        steps=DEPENDENCE.steps,
    output:
        results=DEPENDENCE.results,
        figure=DEPENDENCE.files("dependence"),
        published=DEPENDENCE.files("dependence_published"),
        series=DEPENDENCE.files("dependence_series"),
        repeats=DEPENDENCE.files("dependence_repeats"),
        steps=DEPENDENCE.files("dependence_steps"),
        claims=DEPENDENCE.claims,
    log:
        f"{LOGS}/summarise_dependence.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_dependence"),
    script:
        "../scripts/summarise_dependence.py"


rule dependence:
    input:
        DEPENDENCE.targets(),
