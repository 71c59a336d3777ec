"""Record what a release does, so that the tests beside this file can hold every later commit to it.

With RELEASE a checkout of commit d7df52e, and its dependencies installed:

    PYTHONPATH=RELEASE/workflow/lib:tests python -m release.record RELEASE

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
from release.cases import HERE, RECORDED, plain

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


def write_json(name, content):
    lines = (f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in plain(content).items())
    (RECORDED / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def pack(name, folder):
    with ZipFile(RECORDED / name, "w", ZIP_DEFLATED, compresslevel=9) as archive:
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
    write_json("estimators.json", results)
    pack("models.zip", folder)


def record_commands(folder):
    cases.write_tables(folder)
    with chdir(folder):
        write_json("commands.json", {command: cases.command_output(command) for command in cases.COMMANDS})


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


def record(release):
    if not Path(exactcp.__file__).is_relative_to(release):
        sys.exit(f"exactcp was imported from {exactcp.__file__}. Put {release}/workflow/lib on PYTHONPATH.")
    warnings.simplefilter("ignore", UserWarning)
    (RECORDED / "settings").mkdir(parents=True, exist_ok=True)
    for path in release / "config.yaml", *release.glob("workflow/presets/*.yaml"):
        shutil.copyfile(path, RECORDED / "settings" / path.name)
    write_json("versions.json", {"scikit-learn": sklearn.__version__, "numpy": np.__version__})
    write_json("signatures.json", cases.signatures())
    write_json("functions.json", cases.function_results())
    for step in record_models, record_commands, lambda folder: record_run(release, folder):
        with TemporaryDirectory() as folder:
            step(Path(folder))


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
