"""The `airswarm` command."""

import pkgutil
import sys
import warnings
from importlib import import_module

import typer

from airswarm.cli import commands
from airswarm.errors import InputError

app = typer.Typer(
    help="Simulate, map and forecast city air with drones, phones and stations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"airswarm: {message}\n"
    try:
        app()
    except (InputError, OSError) as error:
        print(f"airswarm: {error}", file=sys.stderr)
        sys.exit(2)
