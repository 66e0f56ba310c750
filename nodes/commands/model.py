import hashlib
import json
import shutil
import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path

from nodes.clients import ask, command
from nodes.config import Config, load_config
from nodes.storage.learning import Learning
from nodes.storage.prepare import open_state
from nodes.storage.versions import list_versions, open_saved, restore
from nodes.text import printable
from stream.errors import InputError
from stream.wire.orders import Freeze, Load, Order, Rename, Rollback

_ACTIONS = {
    "list": "show the versions that can be restored",
    "export": "write a version to a model file",
    "load": "make a model file the live model",
    "rollback": "return to an earlier version, and set aside the labels given since",
    "freeze": "keep predicting with the live version",
    "unfreeze": "go live with all that was learnt meanwhile",
    "rename": "give a class another name",
    "merge": "make one class part of another",
}


def configure(parser: ArgumentParser) -> None:
    chooser = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    actions = {name: chooser.add_parser(name, help=summary) for name, summary in _ACTIONS.items()}
    for action in actions.values():
        action.add_argument("config", type=Path)
    actions["list"].add_argument("--json", action="store_true")
    actions["list"].add_argument("--limit", type=int, default=20, help="how many of the newest")
    actions["export"].add_argument("file", type=Path)
    actions["export"].add_argument("--version", type=int, help="by default the live one")
    actions["load"].add_argument("file", type=Path)
    actions["rollback"].add_argument("version", type=int, nargs="?", help="by default the one before")
    for name, second in (("rename", "new"), ("merge", "into")):
        actions[name].add_argument("old", metavar="class")
        actions[name].add_argument("new", metavar=second)


def run(args: Namespace) -> None:
    config = load_config(args.config)
    if args.action == "list":
        _list(Learning(open_state(config).path), args.limit, args.json)
    elif args.action == "export":
        _export(config, args.file, args.version)
    else:
        version = command(config, _order(config, args))
        held = ", and stays so until `sigstream model unfreeze`" if args.action == "freeze" else ""
        print(f"Model version {version} is live{held}.", file=sys.stderr)


def _order(config: Config, args: Namespace) -> Order:
    match args.action:
        case "load":
            open_saved(config, args.file)
            ask(config, "hello")
            with args.file.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            shutil.copyfile(args.file, open_state(config).incoming_model(digest))
            return Load(digest, printable(args.file.name)[:200])
        case "rollback":
            if args.version is not None and not 0 < args.version < 2**62:
                raise InputError("Model versions count from 1. See them with `sigstream model list`.")
            return Rollback(args.version)
        case "freeze" | "unfreeze":
            return Freeze(args.action == "freeze")
    return Rename(args.old, args.new, merge=args.action == "merge")


def _list(learning: Learning, limit: int, as_json: bool) -> None:
    versions, frozen = list_versions(learning, limit), learning.progress().frozen
    if as_json:
        print(json.dumps({"frozen": frozen, "versions": versions}, indent=2))
        return
    for entry in versions:
        mark = ("frozen" if frozen else "live") if entry["live"] else ""
        made = datetime.fromtimestamp(entry["made"])
        print(printable(f"{entry['version']:>7}  {mark:<6}  {made:%Y-%m-%d %H:%M:%S}  {entry['note']}"))
    if not versions:
        print("There is no model yet. Labels will make one.", file=sys.stderr)


def _export(config: Config, file: Path, version: int | None) -> None:
    if file.exists():
        raise InputError(f"{file} already exists. Name a new file.")
    learning = Learning(open_state(config).path)
    with learning.transaction():
        if not (version := learning.published_version() if version is None else version):
            raise InputError("There is no model yet. Labels will make one.")
        model = restore(config, learning, version)
    model.save(file)
    print(f"Wrote model version {version} to {file}.", file=sys.stderr)
