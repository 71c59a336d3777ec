# Columns of text, beside TF-IDF features made by hand (docs/efficiency.md).

TEXT = RUN.studies["text"]


rule try_text:
    output:
        TEXT.cell(),
    log:
        f"{LOGS}/try_text/{{table}}.log",
    conda:
        PEERS_ENV
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        plan=TEXT.plan,
        code=RUN.code("try_text"),
    script:
        "../scripts/try_text.py"


rule summarise_text:
    input:
        TEXT.cells(),
    output:
        trials=TEXT.trials,
        by_table=TEXT.files("text_by_table"),
        claims=TEXT.claims,
    log:
        f"{LOGS}/summarise_text.log",
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=SEED,
        code=RUN.code("summarise_text"),
    script:
        "../scripts/summarise_text.py"


rule text:
    input:
        TEXT.targets(),
