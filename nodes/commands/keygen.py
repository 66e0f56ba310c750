import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from nodes.commands.arguments import add_optional_word
from nodes.config import load_config
from nodes.security.keys import Keys
from nodes.text import printable
from stream.errors import InputError
from stream.wire.names import check_name


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    add_optional_word(parser, "name", metavar="[name]", help="the client to make a key for")
    sensors: dict[str, Any] = {"nargs": "+", "metavar": "SENSOR", "default": [], "action": "extend"}
    parser.add_argument(
        "--publish", **sensors, help="it may send these sensors' samples; a final * is any ending"
    )
    parser.add_argument("--label", **sensors, help="it may label these sensors")
    parser.add_argument("--read", action="store_true", help="it may read predictions and status")
    parser.add_argument("--admin", action="store_true", help="it may do everything")
    parser.add_argument("--revoke", metavar="NAME", help="shut this key out at once")
    parser.add_argument("--list", action="store_true", help="show each key's roles")


def run(args: Namespace) -> None:
    config = load_config(args.config)
    keys = Keys(config.security.keys or args.config.absolute().parent / "keys")
    roles = {role: getattr(args, role) for role in ("publish", "label", "read", "admin")}
    if args.revoke:
        keys.revoke(args.revoke)
        _say(f"Revoked {args.revoke}.")
        if str(keys.credentials(args.revoke)) == config.security.key:
            _say(f"Commands and shards connect with it. Replace it: keygen CONFIG {args.revoke} --admin")
    elif args.list:
        for name, grant in keys.grants().items():
            held = [(role, getattr(grant, role)) for role in roles if getattr(grant, role)]
            words = [role if value is True else f"{role} {', '.join(value)}" for role, value in held]
            print(printable(f"{name}: {'; '.join(words)}"))
    else:
        if bool(args.name) != any(roles.values()):
            raise InputError("A client's key needs a name and a role: --publish, --label, --read or --admin.")
        for sensor in args.publish + args.label:
            check_name(sensor, "sensor")
        if keys.start():
            _say(f"Made the pipeline's key and an administrator's in {keys.folder}.")
        elif not args.name:
            _say(f"The pipeline already has its keys, in {keys.folder}. Name a client to make one for it.")
        if args.name:
            print(keys.issue(args.name, **roles))
            _say("Move that file to the client, which passes it as key=.")
    if not config.security.keys:
        _say(f'No keys are in use yet. Add this to {args.config} and restart:\n\n[security]\nkeys = "keys"')


def _say(text: str) -> None:
    print(text, file=sys.stderr)
