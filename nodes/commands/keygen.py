import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from nodes.config import load_config
from nodes.security.keys import Keys
from nodes.text import printable
from stream.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("name", nargs="?", help="the client to make a key for")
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
        print(f"Revoked {args.revoke}.", file=sys.stderr)
    elif args.list:
        for name, grant in keys.grants().items():
            held = [(role, getattr(grant, role)) for role in roles if getattr(grant, role)]
            words = [role if value is True else f"{role} {', '.join(value)}" for role, value in held]
            print(printable(f"{name}: {'; '.join(words)}"))
    else:
        if bool(args.name) != any(roles.values()):
            raise InputError("A client's key needs a name and a role: --publish, --label, --read or --admin.")
        if keys.start():
            print(f"Made the pipeline's key and an administrator's in {keys.folder}.", file=sys.stderr)
        if args.name:
            print(keys.issue(args.name, **roles))
            print("Move that file to the client, which passes it as key=.", file=sys.stderr)
        if not config.security.keys:
            print(
                f'To use keys, add this to {args.config} and restart:\n\n[security]\nkeys = "keys"',
                file=sys.stderr,
            )
