"""The command. Like any front end, it uses only the public API: `praisonctx` and `praisonctx.events`."""

import gc
import os
import sys


def main() -> None:
    if sys.argv[1:] in (["--version"], ["-V"]):
        from praisonctx import __version__

        print(f"praisonai {__version__}")
        return
    gc.set_threshold(100_000, 20, 20)  # imports make many objects and no garbage
    from praisonctx.cli.app import run_command_line

    code = run_command_line(sys.argv[1:])
    os._exit(code)  # all is flushed and closed, and tearing the interpreter down takes as long as a step
