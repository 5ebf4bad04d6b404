"""Running a command, and ending with one clear line and the right exit status."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence

import typer

from evenscale.cli.commands import app
from evenscale.errors import EvenscaleError, SettingsError, printable

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


def run(arguments: Sequence[str]) -> int:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: _say("note", message)
            return int(app(list(arguments) or ["--help"], prog_name="evenscale", standalone_mode=False) or 0)
    except typer.TyperException as error:
        return _fail(f"{getattr(error, 'format_message', error.__str__)()} See --help.", WRONG_CALL)
    except EvenscaleError as error:
        return _fail(error, WRONG_CALL if isinstance(error, SettingsError) else FAILED)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, FAILED)
    except MemoryError:
        return _fail("The job ran out of memory.", FAILED)
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED


def _say(kind: str, message: object) -> None:
    first_line = str(message).strip().partition("\n")[0]
    print(f"{kind}: {printable(first_line)}", file=sys.stderr)


def _fail(message: object, status: int) -> int:
    _say("error", message)
    return status


def main() -> None:
    # Leaving by an exception removes the drafts of the outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Starting makes many objects and next to no garbage, and at the end the system takes all the memory back.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
