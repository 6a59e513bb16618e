"""Regenerates the tables of docs/accuracy.md and docs/speed.md, which have the method."""

from pathlib import Path
from typing import Annotated

import accuracy
import speed
import typer
from corpus import complete
from inputs import make_inputs

GROUPS = {"accuracy": accuracy.PARTS, "speed": speed.PARTS}
PARTS = {part.__name__: part for group in GROUPS.values() for part in group}
_HELP = "; ".join(
    f"{name}, or of it {', '.join(p.__name__ for p in group)}" for name, group in GROUPS.items()
)


def main(
    names: Annotated[list[str], typer.Argument(help=f"{_HELP}.")],
    corpus: Annotated[Path, typer.Option(help="The pages; those missing are fetched.")] = Path(
        "build/corpus"
    ),
) -> None:
    if unknown := set(names) - {*GROUPS, *PARTS}:
        raise typer.BadParameter(f"there is no part {unknown.pop()}")
    parts = [part for name in names for part in GROUPS.get(name) or [PARTS[name]]]
    complete(corpus)
    if set(parts) & set(speed.PARTS):
        make_inputs(corpus, speed.PAGES)
    for part in parts:
        print(f"\n{part.__name__}", flush=True)
        part(corpus)


typer.run(main)
