import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nodes.config import load_config
from nodes.storage.backup import back_up
from nodes.storage.folder import StateFolder
from nodes.storage.prepare import stored_shards
from stream.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("destination", type=Path, help="a new folder; to restore, make it the state_dir")


def run(args: Namespace) -> None:
    config = load_config(args.config)
    root = StateFolder(config.state_dir)
    shards = range(stored_shards(root) or config.shards or 0)
    parts = [root, *(StateFolder(root.shard(number)) for number in shards)]
    here = [part for part in parts if part.manifest.exists()]
    if not here:
        raise InputError(f"Nothing is stored in {root.path}. Start the pipeline with `sigstream run`.")
    spread = len(here) < len(parts)
    if spread and any(part.is_held("learner") for part in here):
        raise InputError(
            "Some of this pipeline's state is on other machines, and live copies would not agree. "
            "Stop all of it, then run `sigstream backup` on each machine."
        )
    os.umask(0o077)
    back_up(here, root.path, args.destination)
    rest = " Back up the other machines' parts before starting any again." if spread else ""
    print(f"Copied the state to {args.destination}.{rest}", file=sys.stderr)
