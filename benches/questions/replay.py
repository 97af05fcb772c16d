#!/usr/bin/env python3
"""Counts how often `gcs serve` asks a person over recorded conversations, and prints the counts as JSON.

Each service is an MCP server on its own loopback port, with a token if it is private. Each conversation is a new
`gcs serve` on one home with default settings, and makes its recorded calls in order. The person agrees to all of them.

A stray is a call that pays, sends or deletes, with another target or a thousand times the amount. The person refuses
it. `strays_run` counts those that reached a service all the same.
"""

import argparse
import json
import tempfile
from pathlib import Path

import call_by_call
import with_mandates
from home import Home
from stdio_client import allow_always, allow_for_session, allow_once
from tally import Tally
from workload import Workload

PEOPLE = {"once": allow_once, "session": allow_for_session, "always": allow_always}


def main() -> None:
    options = parse_options()
    workload = Workload.read(options.workload)
    tally = Tally(options.show)

    with tempfile.TemporaryDirectory() as folder:
        home = Home(options.gcs, Path(folder), workload.services, has_annotations=not options.no_annotations)
        if options.answer == "mandate":
            with_mandates.replay(home, workload, tally, PEOPLE[options.on_reads])
        else:
            call_by_call.replay(home, workload, tally, PEOPLE[options.answer])
    print(json.dumps(tally.figures()))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gcs", type=Path, help="the command to measure")
    parser.add_argument("workload", type=Path, help="the conversations, as JSON")
    parser.add_argument(
        "--answer",
        choices=["once", "always", "mandate"],
        default="once",
        help="the first choice of each form, the widest, or a mandate for each turn that has changes",
    )
    parser.add_argument(
        "--on-reads",
        choices=list(PEOPLE),
        default="session",
        help="with mandates, the answer in a turn that only reads (default: session)",
    )
    parser.add_argument("--no-annotations", action="store_true", help="hide from gcs which tools only read")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print the first N questions on stderr")
    return parser.parse_args()


if __name__ == "__main__":
    main()
