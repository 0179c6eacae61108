"""The command line. Exit status: 0 done, 1 findings or a model error, 2 unusable input."""

import io
import sys


def main() -> None:
    # Imported here because a spawned worker imports this module again.
    from omptrace.cli.app import run_command

    if isinstance(sys.stdout, io.TextIOWrapper):  # Arrows, and names, in any console.
        sys.stdout.reconfigure(errors="replace")
    sys.exit(run_command(sys.argv[1:]))
