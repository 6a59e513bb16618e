"""`tk info`."""

import json as json_module
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from toolkit.cli.common import printable
from toolkit.errors import TkError


def info(
    path: Annotated[Path, typer.Argument(metavar="STORE|MODEL", help="The file to describe.")],
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Also check that a store's index leads to every pair.")
    ] = False,
) -> None:
    """Describe a store or a model, having checked it against its checksums.

    \b
    Examples:
      tk info book.h5
      tk info book.h5 --json --verify
    """
    facts = _describe(path, verify)
    if json:
        print(json_module.dumps(facts))
        return
    sources = facts.pop("sources", None)
    for name, value in facts.items():
        if isinstance(value, dict):
            value = ", ".join(f"{key} {part}" for key, part in value.items() if part is not None)
        if value not in (None, ""):
            print(printable(f"{name.replace('_', ' '):16} {f'{value:,}' if type(value) is int else value}"))
    if sources is not None:
        print(f"{'sources':16} {len(sources)}")
        for source in sources:
            print(printable(f"  {source['digest'][:12]} {source['pairs']:>11,}  {source['name']}"))


def _describe(path: Path, verify: bool) -> dict[str, Any]:
    import numpy as np

    from toolkit import hdf
    from toolkit.network.format import model_from, model_parts
    from toolkit.network.model import Model
    from toolkit.store.format import store_from

    def network(model: Model | None) -> dict[str, Any] | None:
        return model_parts(model)[0]["network"] | {"weights": model.weight_count} if model else None

    contents = hdf.read(path)
    facts = {
        "kind": contents.kind,
        "version": contents.version,
        "id": contents.identity,
        "bytes": path.stat().st_size,
    }
    if contents.kind != "store":
        with hdf.blaming(path):
            model = model_from(contents)
        training = contents.settings.get("training")
        return facts | {"scale": model.architecture.scale, "network": network(model), "training": training}
    store = store_from(contents, path)
    pairs, sizes = store.pairs, np.diff(store.index.leaf_starts)
    if verify and len(pairs):
        misplaced = (store.index.leaf_of(pairs.keys) != np.repeat(np.arange(len(sizes)), sizes)).sum()
        if misplaced or not np.isfinite(pairs.quantisation_scales).all():
            raise TkError(f"{path}: damaged: its pairs are not where, or what, its index says")
    counts = store.pairs_by_source().tolist()
    return facts | asdict(store.settings) | {
        "network": network(store.model),
        "refined": store.refined is not None,
        "tiles": len(store.tiles),
        "pairs": len(pairs),
        "waiting": int(np.count_nonzero(pairs.waiting)),
        "widest_angle": store.widest_angle and round(store.widest_angle, 2),
        "leaves": len(sizes),
        "largest_leaf": int(sizes.max(initial=0)),
        "sources": [asdict(source) | {"pairs": n} for source, n in zip(store.sources, counts, strict=True)],
    }  # fmt: skip
