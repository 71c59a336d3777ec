"""Record what a release does, so that the tests beside this file can hold every later commit to it.

With RELEASE a checkout of the commit, and its dependencies installed:

    PYTHONPATH=RELEASE/workflow/lib:tests python -m release.record RELEASE COMMIT

Of every release, what users stored is kept. Of the latest, bcadeea, what programs may count on is kept too.
The files of 991f66d were saved in the same way, from `saved.SECOND_MODELS`.

A recording is never made again to let a test pass: a test that fails shows a broken promise.
"""

import json
import pickle
import shutil
import subprocess
import sys
import warnings
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import joblib
import numpy as np
import sklearn

import exactcp
from release import cases
from release.cases import FIRST, HERE, LATEST, plain

# Besides a plain pickle of every case: the other ways in which people store a model.
OTHER_FILES = {
    "joblib": joblib.dump,
    "zlib.joblib": lambda model, path: joblib.dump(model, path, compress=3),
    "joblib.gz": joblib.dump,
    "joblib.xz": joblib.dump,
    "protocol0.pkl": lambda model, path: path.write_bytes(pickle.dumps(model, 0)),
    "protocol2.pkl": lambda model, path: path.write_bytes(pickle.dumps(model, 2)),
    "protocol5.pkl": lambda model, path: path.write_bytes(pickle.dumps(model, 5)),
}
IN_EVERY_WAY = ["full-smoothed-knn", "split-ridge_residual", "sklearn-pipeline"]


def write_json(path, content):
    lines = (f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in plain(content).items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def pack(name, folder):
    with ZipFile(FIRST / name, "w", ZIP_DEFLATED, compresslevel=9) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            archive.write(path, path.relative_to(folder))


def record_models(folder):
    results = {}
    for name, (build, ask) in ({n: (b, cases.answers) for n, b in cases.ESTIMATORS.items()} | cases.STORED).items():
        model = build()
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(model))
        for suffix, dump in OTHER_FILES.items():
            if name in IN_EVERY_WAY or (suffix == "joblib" and name.startswith(("frame", "updated", "sklearn"))):
                dump(model, folder / f"{name}.{suffix}")
        results[name] = ask(model)
    write_json(FIRST / "estimators.json", results)
    pack("models.zip", folder)


def record_commands(folder):
    from release.saved import COMMAND_MODELS  # It needs names that d7df52e lacks.

    cases.write_tables(folder)
    with chdir(folder):
        commands = [*cases.DEFINED_COMMANDS, *cases.OTHER_COMMANDS]
        write_json(LATEST / "commands.json", {command: cases.command_output(command) for command in commands})
        answers = {}
        for name, arguments in COMMAND_MODELS.items():
            cases.command_output(f"fit {arguments} -o model.exactcp")
            answers[name] = cases.command_output("predict model.exactcp later.csv")
            shutil.move("model.exactcp", LATEST / "models" / f"{name}.exactcp")
        write_json(LATEST / "command_answers.json", answers)


def record_run(release, folder):
    cases.write_tables(folder)
    tables = ["results/tables/comparison_efficiency.csv"]
    options = ["--snakefile", release / "Snakefile", "--cores", "1", "--configfile", HERE / "run.yaml"]
    subprocess.run([sys.executable, "-m", "snakemake", *tables, *options], cwd=folder, check=True)
    results = folder / "results"
    shutil.rmtree(results / "logs")
    for path in results.rglob("*.json"):
        path.write_text(json.dumps(without_host(json.loads(path.read_text("utf-8")))), encoding="utf-8")
    for path in results.rglob("*.npz"):
        arrays = dict(np.load(path))
        record = without_host({"provenance": json.loads(arrays["provenance"].item())})["provenance"]
        np.savez(path, **{**arrays, "provenance": json.dumps(record)})
    pack("run.zip", results)


def without_host(content):
    return {**content, "provenance": {**content["provenance"], "host": ""}}


def record_stored_files(release):
    write_json(FIRST / "versions.json", {"scikit-learn": sklearn.__version__, "numpy": np.__version__})
    with TemporaryDirectory() as models, TemporaryDirectory() as run:
        record_models(Path(models))
        record_run(release, Path(run))


def record_programs_and_saved_models():
    from release.saved import LATEST_MODELS

    (LATEST / "models").mkdir(exist_ok=True)
    write_json(LATEST / "signatures.json", cases.signatures())
    write_json(LATEST / "functions.json", cases.function_results())
    with TemporaryDirectory() as folder:
        record_commands(Path(folder))
    answers = {}
    for name, (build, ask) in LATEST_MODELS.items():
        if not (path := LATEST / "models" / f"{name}.exactcp").exists():
            exactcp.save(build(), path, allow_pickle=False)
        answers[name] = ask(exactcp.load(path))
    write_json(LATEST / "answers.json", answers)


def record(release, folder):
    if not Path(exactcp.__file__).is_relative_to(release):
        sys.exit(f"exactcp was imported from {exactcp.__file__}. Put {release}/workflow/lib on PYTHONPATH.")
    warnings.simplefilter("ignore", UserWarning)
    (folder / "settings").mkdir(parents=True, exist_ok=True)
    for path in release / "config.yaml", *release.glob("workflow/presets/*.yaml"):
        shutil.copyfile(path, folder / "settings" / path.name)
    if folder == FIRST:
        record_stored_files(release)
    else:
        record_programs_and_saved_models()


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve(), HERE / sys.argv[2])
