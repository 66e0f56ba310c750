import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nodes.config import load_config
from nodes.logs import start_logging
from nodes.supervisor import supervise


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)


def run(args: Namespace) -> int:
    config = load_config(args.config)
    start_logging("run")

    def announce() -> None:
        endpoints = config.endpoints
        logging.info("Ready. Publish to %s; subscribe at %s.", endpoints.ingest, endpoints.predictions)

    return supervise(config, announce)
