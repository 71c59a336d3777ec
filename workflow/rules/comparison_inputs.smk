# Which measures run on which data set, and where their results go.

COMPARISON = config["comparison"]
COMPARED_PAIR = f"{RESULTS}/comparison/{{dataset}}/{{measure}}"
SHARD = f"{COMPARED_PAIR}/shard-{{shard}}-of-{{shards}}"
PREDICTIONS = f"{COMPARED_PAIR}/predictions.npz"
STANDARD_TIME = f"{COMPARED_PAIR}/standard_time.json"
COMPARISON_SUMMARY = f"{RESULTS}/comparison/{{dataset}}/summary.json"


def measures_for(dataset):
    """The settings, by name, of the listed measures that suit the data set's task."""
    from exactcp.measures import MEASURES

    entries = {name: config["measures"][name] for name in DATASETS[dataset].get("measures", COMPARISON["measures"])}
    return {name: entry for name, entry in entries.items() if MEASURES[entry["type"]].task == task_of(dataset)}


def unknown_measures():
    known = list(config["measures"])
    yield from unknown_keys(COMPARISON["measures"], known, ["comparison", "measures"])
    for name in COMPARED:
        yield from unknown_keys(DATASETS[name].get("measures", []), known, ["datasets", name, "measures"])


def unsuited_measures():
    for name in COMPARED:
        suited = measures_for(name)
        if not suited:
            yield f"datasets.{name}: no listed measure is for {task_of(name)}. Add one, or add {name} to comparison.skip."
        for measure in DATASETS[name].get("measures", []):
            if measure not in suited:
                yield f"datasets.{name}.measures: {measure} is not for {task_of(name)}."


def shard_files(dataset, measures, suffix):
    shards = DATASETS[dataset].get("shards", COMPARISON["shards"])
    return expand(SHARD + suffix, dataset=dataset, measure=measures, shard=range(1, shards + 1), shards=shards)


def prediction_settings(wildcards):
    regression = task_of(wildcards.dataset) == "regression"
    return {
        "seed": SEED,
        "calibration_size": COMPARISON["calibration_size"],
        "refit_budget": COMPARISON["refit_budget"],
        # A classifier's p-values serve every level, so a new level keeps them.
        "confidence_level": COMPARISON["confidence_level"] if regression else None,
    }


def results_to_summarise(wildcards):
    name = wildcards.dataset
    if not is_available(name):
        return {}
    measures = list(measures_for(name))
    return {
        "predictions": expand(PREDICTIONS, dataset=name, measure=measures),
        "times": shard_files(name, measures, ".json"),
        "standard": expand(STANDARD_TIME, dataset=name, measure=measures),
    }


def is_random_split(dataset):
    entry = DATASETS[dataset]
    has_own_split = "test_file" in entry or entry.get("builtin") == "mnist"
    return not has_own_split or entry.get("shuffle", False) or "test_size" in entry


def prediction_memory(wildcards):
    """Megabytes: the data as float64 several times over. MNIST is stored as bytes, an eighth of that."""
    if DATASETS[wildcards.dataset].get("builtin") == "mnist":
        return 3000
    return 2000 + sum(50 * Path(path).stat().st_size for path in table_files(wildcards.dataset)) // 10**6


refuse_config(unknown_measures())
refuse_config(unsuited_measures())
