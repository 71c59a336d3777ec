"""What to time for `exactcp predict`: the whole command, and a Python that only reads the same file with pandas."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from exactcp_studies.benchmark.clock import Call
from exactcp_studies.benchmark.contest import Contest
from exactcp_studies.benchmark.workloads import Workload

COMMAND = "import sys; from exactcp._cli import main; sys.exit(main())"
_READ = {
    "csv": "import sys, pandas; pandas.read_csv(sys.argv[1])",
    "parquet": "import sys, pandas; pandas.read_parquet(sys.argv[1], use_threads=False)",
}
_WRITE = {"csv": pyarrow.csv.write_csv, "parquet": pyarrow.parquet.write_table}
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ARROW_IO_THREADS"], "1")
_WARM_UP_ROWS = 2000
# With every digit, a million rows of CSV would pass the command's limit on the size of a file.
_DECIMALS = 6


def against_pandas(load: Workload, folder: Path) -> Contest:
    """Write the training table into `folder` in each format. The table to predict holds the test rows."""
    data, names = load.data(), [f"x{column}" for column in range(load.features)]
    train = pa.table([*data.X_train.round(_DECIMALS).T, data.y_train], [*names, "label"])
    pyarrow.csv.write_csv(pa.table([*data.X_test.round(_DECIMALS).T], names), folder / "new.csv")

    def predict(table: Path) -> None:
        options = ["--target", "label", "--measure", load.measure, "--raw", "--cores", "1"]
        python(COMMAND, "predict", table, folder / "new.csv", *options, "-o", folder / "sets.csv")

    # The clock cannot see another process compile.
    pyarrow.csv.write_csv(train[:_WARM_UP_ROWS], folder / "few.csv")
    predict(folder / "few.csv")

    sides: dict[str, Call] = {}
    for kind, write in _WRITE.items():
        write(train, path := folder / f"train.{kind}")
        sides |= {f"predict_{kind}": partial(predict, path), f"read_{kind}": partial(python, _READ[kind], path)}
    return Contest("file", load, sides)


def python(program: str, *arguments: str | Path, **variables: str) -> None:
    # Under conda, sys.path is all that leads to the library.
    environment = {**os.environ, **_ONE_THREAD, **variables, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program, *arguments], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"`{program}` failed: {done.stderr}")
