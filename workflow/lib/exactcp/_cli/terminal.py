"""What a command says on standard error: notes, and the progress of long work."""

import re
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# How many seconds pass before progress first shows, and between its updates: on a terminal, and in a log.
_TERMINAL_SECONDS, _LOG_SECONDS = 0.5, 15
_SECONDS_PER_BATCH = 1.0

Tell = Callable[[str], None]


def tell(message: str) -> None:
    """Write a note. The reader serves the workflow too, so the options that it names become flags here."""
    from tqdm import tqdm

    message = re.sub(r"`(\w+)` option", lambda match: f"--{match[1].replace('_', '-')} option", message)
    # Through tqdm, so that it does not land in the middle of a progress bar.
    tqdm.write(f"exactcp: {message}", file=sys.stderr)


@contextmanager
def progress(label: str, total: int | None = None, unit: str = "row") -> Iterator[Callable[[int], None]]:
    """Show the time that the block has taken, and give a function with which it counts towards `total`."""
    from tqdm import tqdm

    seconds = _TERMINAL_SECONDS if sys.stderr.isatty() else _LOG_SECONDS
    layout = None if total else "{desc}: {elapsed}"
    done, finished = 0, threading.Event()

    def count(steps: int) -> None:
        nonlocal done
        done += steps

    def draw() -> None:
        # In a thread, so that the clock runs on during one long step.
        if finished.wait(seconds):
            return
        with tqdm(desc=label, total=total, initial=done, unit=unit, bar_format=layout, leave=False, miniters=0) as bar:
            while not finished.wait(seconds):
                bar.update(done - bar.n)

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield count
    finally:
        finished.set()
        drawing.join()


@contextmanager
def telling_of_compiling() -> Iterator[None]:
    """Say once why the command is slow, if it compiles a loop. A log is spared that, so its lines stay the same."""
    from numba.core.event import Event, Listener, install_listener

    class Notice(Listener):
        is_due = sys.stderr.isatty()

        def on_start(self, event: Event) -> None:
            if self.is_due:
                self.is_due = False
                tell("compiling for this processor. That takes some seconds, and happens only once")

        def on_end(self, event: Event) -> None:
            pass

    with install_listener("numba:compile", Notice()):
        yield


@contextmanager
def warnings_kept() -> Iterator[list[str]]:
    """Show warnings as usual, and list each once, for a page."""
    kept: list[str] = []
    show = warnings.showwarning

    def keep_and_show(message: Warning | str, *place: Any, **more: Any) -> None:
        if str(message) not in kept:
            kept.append(str(message))
        show(message, *place, **more)

    with warnings.catch_warnings():
        warnings.showwarning = keep_and_show  # type: ignore[assignment]
        yield kept


def batches(n_rows: int, largest: int) -> Iterator[slice]:
    """Yield batches that grow while their work is quick, so that progress shows soon. A row may take minutes."""
    done, size = 0, 1
    while done < n_rows:
        started = time.monotonic()
        yield slice(done, min(done + size, n_rows))
        done += size
        seconds = time.monotonic() - started + 0.01
        affordable = int(size * _SECONDS_PER_BATCH / seconds)
        size = min(max(size, affordable), largest)
