"""Running the command in a test, and a table whose rows share ids."""

import shlex

import numpy as np
import pandas as pd

from exactcp._cli import main


def run(capsys, command, status=0):
    assert main(shlex.split(command)) == status
    out, err = capsys.readouterr()
    return " ".join(out.split()), " ".join(err.split())


def write(**tables):
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)


def people(name):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(400), 6)
    x = rng.normal(size=400)[person] + 1e-4 * rng.normal(size=2400)
    return pd.DataFrame({name: person, "x": x, "y": rng.normal(size=400)[person] + 0.1 * rng.normal(size=2400)})
