"""The command-line setup that the scripts share."""

import argparse
import logging
from pathlib import Path


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the `run_directory` argument."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run_directory", type=Path, help="directory for checkpoints and results")
    return parser


def enable_training_log() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("tweetsent").setLevel(logging.INFO)
