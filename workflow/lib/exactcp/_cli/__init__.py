"""The `exactcp` command. Nothing heavy is imported until the arguments have been read."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from exactcp._cli.arguments import parse
from exactcp._cli.start import fewer_collections, import_scikit_learn, keep_freed_memory
from exactcp._cli.terminal import tell, telling_of_compiling

_BAD_INPUT = 1
# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    options, others = parse(sys.argv[1:] if argv is None else argv)
    if options.command == "reproduce":
        from exactcp._cli.reproduce import reproduce

        reproduce(options.preset, options.slurm, others)

    try:
        with fewer_collections(), _orderly_ending(), warnings.catch_warnings():
            import_scikit_learn()
            keep_freed_memory()
            name = options.command.replace("-", "_")
            command = getattr(import_module(f"exactcp._cli.{name}"), name)
            # The command says these things itself, and names the file.
            checks = import_module("exactcp._checks")
            warnings.simplefilter("ignore", checks.TableWarning)
            warnings.simplefilter("default", checks.GapWarning)
            warnings.showwarning = _WarningPrinter()
            with telling_of_compiling():
                return command(options) or 0
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python's last flush would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (ValueError, OSError, MemoryError) as error:
        tell(f"error: {str(error) or 'out of memory'}")
        return _BAD_INPUT


@contextmanager
def _orderly_ending() -> Iterator[None]:
    """Unwind on SIGTERM and SIGHUP as on Ctrl-C, so that a half-written file is removed. `nohup` keeps its say."""
    is_main = threading.current_thread() is threading.main_thread()
    endings = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP") and is_main]
    endings = [each for each in endings if signal.getsignal(each) == signal.SIG_DFL]
    for ending in endings:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for ending in endings:
            signal.signal(ending, signal.SIG_DFL)


class _WarningPrinter:
    """Shows each warning once, though every batch of rows raises it, and without a line of source."""

    def __init__(self) -> None:
        self._shown: set[str] = set()

    def __call__(self, message: Warning | str, *_: object, **__: object) -> None:
        topic = getattr(message, "topic", str(message))
        if topic not in self._shown:
            self._shown.add(topic)
            tell(f"warning: {message}")
