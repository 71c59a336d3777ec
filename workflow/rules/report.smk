rule report:
    input:
        stage_outputs("comparison", "timing", "bootstrap", "sensitivity"),
