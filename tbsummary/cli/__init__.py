"""The command line: arguments in, exit code out."""

import contextlib
import gc
import io
import os
import sys
import traceback

from tbsummary.errors import Error, UsageError

FAILED, WRONG_USAGE, CANNOT_ANSWER = 1, 2, 125


class ConditionFailed(Exception):
    """The one way for `check` to exit with 1, which `git bisect run` takes for a bad commit."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin while numpy is imported
    gc.set_threshold(100_000)  # imports make many objects and hardly any garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    code = run(sys.argv[1:])
    gc.freeze()  # spares the interpreter a last walk over all objects
    sys.exit(code)


def run(arguments: list[str]) -> int:
    try:
        code = _exit_code(arguments)
    except ConditionFailed:
        return FAILED
    except Exception:
        if arguments[:1] != ["check"]:
            raise
        traceback.print_exc()  # a fault of ours must not condemn a commit
        return CANNOT_ANSWER
    return CANNOT_ANSWER if arguments[:1] == ["check"] and code in (FAILED, WRONG_USAGE) else code


def _exit_code(arguments: list[str]) -> int:
    from tbsummary.cli.commands import app

    if "--write-config" in arguments:  # typer has no flags whose value may be left out
        after = arguments.index("--write-config") + 1
        if after == len(arguments) or arguments[after].startswith("-"):
            arguments = [*arguments[:after], "tbsummary.toml", *arguments[after:]]
    try:
        app(arguments, prog_name="tbsummary")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except (Error, MemoryError) as error:
        from tbsummary.outputs import terminal

        with contextlib.suppress(OSError):
            terminal.error(str(error) if isinstance(error, Error) else "Out of memory. Try --jobs 1, or fewer logs.")
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    return 0
