"""The `sigstream` command. Only the chosen command's module is imported, so that each starts quickly."""

import argparse
import io
import os
import sqlite3
import sys
from importlib import import_module
from typing import NoReturn

from stream.errors import InputError

COMMANDS = {
    "demo": "Train on simulated machines, start everything and show live predictions",
    "inspect": "Show how a recording is read",
    "init": "Print a config that fits some recordings",
    "train": "Fit a starting model on labelled recordings",
    "evaluate": "Compare model kinds on labelled recordings",
    "classify": "Print the predictions for recordings, as CSV",
    "explain": "Put a model's rules, or one prediction, into words",
    "run": "Start and supervise every node",
    "node": "Run one node",
    "publish": "Send a recording or standard input",
    "bridge": "Send what a serial port, an MQTT broker or an LSL stream delivers",
    "label": "Label a stretch of one sensor's signal",
    "monitor": "Show live predictions",
    "status": "Say whether the pipeline is well",
    "model": "List, export, load, roll back or freeze model versions; rename and merge classes",
    "export": "Print stored history, as CSV",
    "backup": "Copy the state of a pipeline, running or not",
    "keygen": "Make, list and revoke keys",
}


def main() -> NoReturn:
    # Our products are too small to gain from threads. BLAS reads these as numpy loads, so they come first.
    for library in ("OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{library}_THREADS"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # data is UTF-8, whatever the locale
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except InputError as error:
        status = _fail(str(error), 2)
    except BrokenPipeError:
        # The reader has all it wants, as with `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        status = _fail(f"{error.filename}: {error.strerror}.", 2)
    except OSError as error:
        status = _fail(str(error), 1)
    except KeyboardInterrupt:
        status = 130
    except sqlite3.Error as error:
        from nodes.storage.database import describe

        if not (cause := describe(error, "the state folder")):
            raise
        status = _fail(cause, 1)
    sys.exit(status)


def _dispatch(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="sigstream", description="Classify live sensor signals, and keep learning from late labels."
    )
    parser.add_argument("--version", action="store_true", help="print the release and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.")
        if words[:1] == [name]:
            module = import_module(f"nodes.commands.{name}")
            module.configure(command)
            return module.run(command.parse_args(words[1:])) or 0
    if parser.parse_args(words).version:
        from importlib.metadata import version

        print(f"sigstream {version('sigstream')}")
        return 0
    parser.print_help(sys.stderr)
    return 2


def _fail(message: str, status: int) -> int:
    from nodes.text import printable

    print(f"sigstream: {printable(message)}", file=sys.stderr)
    return status
