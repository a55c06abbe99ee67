"""Gives a command a flag for every option, from their one definition."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from tbsummary.options import SPECS, Spec, from_flags, parse

Command = Callable[..., None]


def _parameter(name: str, spec: Spec) -> inspect.Parameter:
    choices = spec.metavar.split("|") if "|" in spec.metavar else []
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        metavar="CHOICE" if choices else spec.metavar or None,
        help=spec.help + (f" {choices[0]} (default), {', '.join(choices[1:])}." if choices else ""),
        rich_help_panel=spec.panel,
        show_default=False,
        autocompletion=(lambda: choices) if choices else None,
    )
    kind: Any = {"switch": bool | None, "value": str | None}.get(spec.shape, list[str] | None)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


def with_options(command: Command) -> Command:
    """Replaces the command's `options` parameter by the flags, and passes it their checked values."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in SPECS}
        command(options=parse(from_flags(flags)), **arguments)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "options"]
    parameters = [*own, *(_parameter(name, spec) for name, spec in SPECS.items())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
