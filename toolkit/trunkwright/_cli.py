"""The entry point of the `trunkwright` command. Installed scripts name this module."""

import gc
import io
import sys
from collections.abc import Sequence

from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.cli import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = build_parser().parse_args(argv)
        return int(arguments.run(arguments))
    except (TrunkwrightError, OSError) as error:
        print(f"trunkwright: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    finally:
        # The process is about to end, and its last collection would only cost time.
        if argv is None:
            gc.freeze()
