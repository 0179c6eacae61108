"""The command line. Exit status: 0 done, 1 findings or a model error, 2 unusable input."""

import sys


def main() -> None:
    # Imported here because a spawned worker imports this module again.
    from omptrace.cli.app import run_command

    sys.exit(run_command(sys.argv[1:]))
