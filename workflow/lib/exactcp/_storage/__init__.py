"""Models that last: `save` writes a versioned format, and `load` opens every format that a release has had."""

from os import PathLike
from pathlib import Path
from typing import Any

from exactcp._checks import warn
from exactcp._files import written_whole
from exactcp._storage import archive


def save(model: Any, path: str | PathLike[str], *, allow_pickle: bool = True) -> None:
    """Store a model in a file that every later release of exactcp opens. It is written whole or not at all.

    The file holds the settings, the seed and **the training examples**, and `load` fits on those again, but for what
    a pilot has taught. The built-in measures need no pickle. What only a pickle can hold, such as your own estimator,
    function or measure, or a `Pipeline` around the model, is pickled inside the file, with a warning.

    Parameters
    ----------
    model : estimator, ConformalForecaster, AdaptiveConformal or DriftMonitor
        Fitted or not, alone or inside other objects.
    path : str or path
        The file to write or replace. Any suffix will do.
    allow_pickle : bool, default=True
        With False, a part that needs a pickle is an error.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from exactcp import FullConformalClassifier
    >>> model = FullConformalClassifier().fit([[i] for i in range(40)], ["low"] * 20 + ["high"] * 20)
    >>> with TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/model.exactcp")
    ...     load(f"{folder}/model.exactcp").predict([[3]]).tolist()
    ['low']
    """
    with written_whole(Path(path)) as file:
        pickled = archive.write(model, file, allow_pickle)
        if pickled:
            warn(
                f"{path} holds a pickle of {', '.join(pickled)}. Loading it runs code, so `load` needs "
                "allow_pickle=True, and the code of these parts in versions that read their pickles."
            )


def load(path: str | PathLike[str], *, allow_pickle: bool = False) -> Any:
    """Return the model in a file that `save` or `exactcp fit` wrote, or in a pickle from the first release.

    By default the file is only read as data, and no code in it can run. If a measure has been improved since the
    release that wrote the file, the model answers by today's measure, and a warning says so.

    Parameters
    ----------
    path : str or path
        The file to read. Its content says what kind it is.
    allow_pickle : bool, default=False
        Whether to open a pickle or joblib file, or a file of which `save` warned that it holds a pickle.
        **A pickle can run any code when it is opened, so allow this only for a file that you trust.**
    """
    with Path(path).open("rb") as file:
        # An archive starts with these letters, unless it is cut shorter still.
        if b"PK".startswith(file.peek(2)[:2]):
            return archive.read(file, str(path), allow_pickle)
        if not allow_pickle:
            raise ValueError(f"{path} was not written by exactcp.save, and may be a pickle. {archive.PICKLE_RISK}")
        # It needs a private name of joblib, on which nothing else should depend.
        from exactcp._storage.released import load_pickle

        return load_pickle(file, str(path))
