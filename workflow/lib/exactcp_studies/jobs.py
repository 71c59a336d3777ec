"""How a job talks: details to its log; progress, warnings and the cause of a failure to the terminal too."""

import gc
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from types import TracebackType

from exactcp_studies.formats import format_seconds

logger = logging.getLogger("exactcp")
_SECONDS_BETWEEN_REPORTS = 15


def start_log(path: str) -> None:
    """Call first in every script."""
    # The imports are done. Searching their objects for garbage would delay a timed call, and the job's exit.
    gc.freeze()
    to_file = logging.FileHandler(path, mode="w", encoding="utf-8")
    to_file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[to_file], force=True)
    logging.captureWarnings(True)
    # On a full disk the log fails too, and its traceback would bury the cause.
    logging.raiseExceptions = False
    to_terminal = logging.StreamHandler()
    to_terminal.setLevel(logging.INFO)
    logger.addHandler(to_terminal)
    logger.setLevel(logging.DEBUG)

    def report_failure(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        logger.debug("The job failed.", exc_info=(kind, error, trace))
        logger.error("%s: %s", kind.__name__, error)

    sys.excepthook = report_failure


class Progress:
    """The state of a long step. Set `step` and `done` as the work goes on."""

    def __init__(self, step: str, total: int) -> None:
        self.step = step
        self.total = total
        self.done = 0

    def __str__(self) -> str:
        return f"{self.step}, {self.done:,} of {self.total:,} done" if self.done else self.step


@contextmanager
def progress(label: str, step: str = "working", total: int = 0) -> Iterator[Progress]:
    """Report at intervals, even from inside one long call. Whole lines, since jobs share a terminal."""
    state, finished, start = Progress(step, total), threading.Event(), monotonic()

    def report() -> None:
        while not finished.wait(_SECONDS_BETWEEN_REPORTS):
            logger.info("%s: %s (%s so far)", label, state, format_seconds(monotonic() - start))

    threading.Thread(target=report, daemon=True).start()
    try:
        yield state
    finally:
        finished.set()
    logger.debug("%s: finished in %s", label, format_seconds(monotonic() - start))
