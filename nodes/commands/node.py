import os
import threading
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from nodes.roles import ROLES, node_name, node_names
from stream.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("role", choices=ROLES)
    parser.add_argument("config", type=Path)
    parser.add_argument("--number", type=int, default=0, help="which worker, counting from 0")
    parser.add_argument("--supervised", action="store_true", help=SUPPRESS)


def run(args: Namespace) -> None:
    # The processes are the parallelism. BLAS reads these as numpy loads, so they come first.
    for library in ("OPENBLAS_NUM", "OMP_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{library}_THREADS"] = "1"
    if args.supervised:
        threading.Thread(target=_die_with_supervisor, daemon=True).start()

    from nodes.config import load_config, thaw_config
    from nodes.logs import start_logging
    from nodes.node import serve

    config = thaw_config(args.config) if args.supervised else load_config(args.config)
    if (args.role, args.number) not in node_names(config.workers).values():
        raise InputError(
            f"There is no {args.role} number {args.number}. Workers count from 0 to `workers` - 1."
        )
    start_logging(node_name(args.role, args.number))
    serve(config, args.role, args.number)


def _die_with_supervisor() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)
