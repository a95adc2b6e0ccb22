"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Out = Annotated[Path, typer.Option(help="Folder for the results.", metavar="DIR")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results at --out.")]
NoRender = Annotated[bool, typer.Option("--no-render", help="Skip the 3D picture, which needs OpenGL.")]
ScenarioName = Annotated[str, typer.Argument(metavar="SCENARIO", help="A YAML file or a built-in name.")]
Changes = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a scenario key.")]
Address = Annotated[str | None, typer.Option(metavar="RAY", help="Use this Ray cluster, as HOST:PORT.")]
