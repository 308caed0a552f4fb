"""The command line of the programs in this folder: FILE NAME [--fixed]."""

import argparse
from collections.abc import Callable


def run(*programs: Callable[[bool], None]) -> None:
    by_name = {program.__name__: program for program in programs}
    parser = argparse.ArgumentParser()
    parser.add_argument("name", choices=by_name)
    parser.add_argument("--fixed", action="store_true", help="run it without its planted fault")
    options = parser.parse_args()
    by_name[options.name](options.fixed)
