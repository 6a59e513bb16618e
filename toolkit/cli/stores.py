"""`tk build-db` and `tk build-graph`."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from toolkit.cli.common import Quiet, Threads, progress_bar
from toolkit.cli.teaching import Blur, CapturedPairs, Scans, captures
from toolkit.errors import TkError, UsageError

_log = logging.getLogger("toolkit")


class Base(StrEnum):
    net = "net"
    bilinear = "bilinear"


Db = Annotated[Path, typer.Option("--db", metavar="STORE", help="The store's file.")]


def build_db(
    db: Db,
    scans: Scans = None,
    scale: Annotated[int | None, typer.Option(metavar="2|3|4", help="3 for a new store by default.")] = None,
    base: Annotated[Base | None, typer.Option(help="net by default; bilinear is the paper's.")] = None,
    blur: Blur = None,
    max_pairs: Annotated[
        int | None,
        typer.Option(
            min=1, max=500_000_000, metavar="N", help="Share this many pairs evenly among all sources."
        ),
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="COARSE_PAGE", help="Learn text of the size that this page has.")
    ] = None,
    for_dpi: Annotated[
        float | None, typer.Option(metavar="N", help="Learn for pages of this resolution.")
    ] = None,
    pair: CapturedPairs = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take out these sources: files, names or ids from tk info.")
    ] = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Make a store from sharp scans, or add to one. Scans that it knows are passed over.

    \b
    Examples:
      tk build-db rescans/ --db book.h5 --like coarse/page-001.tif
      tk build-db --pair phone.jpg flatbed.tif --db forms.h5 --scale 2
      tk build-db --remove page-17.tif --db book.h5
    """
    from toolkit.store.contents import Settings
    from toolkit.store.format import load_store, save_store, writing_turn
    from toolkit.store.grow import new_store, remove_sources
    from toolkit.store.scans import add_files, check_settings, named_sources, text_height_of

    given: dict[str, Any] = {"scale": scale, "base": base and base.value, "blur": blur, "for_dpi": for_dpi}
    given["text_height"] = like and text_height_of(like)
    asked = {name: value for name, value in given.items() if value is not None}
    settings = Settings(**asked)
    if remove and (pair or max_pairs or not scans):
        raise UsageError("--remove takes the sources to remove, and neither --pair nor --max-pairs")
    wanted = [] if remove else captures(scans, pair)
    with writing_turn(db), progress_bar("learning") as report:
        exists = remove or (db.exists() and db.stat().st_size > 0)
        old = load_store(db) if exists else new_store(settings)
        check_settings(old.settings, asked, db)
        if remove:
            store, failures = remove_sources(old, named_sources(old, scans or [], db)), 0
        else:
            store, failures = add_files(old, wanted, max_pairs, report)
        if store is not old:
            change = len(store.sources) - len(old.sources)
            del old  # Windows replaces no file that is mapped
            save_store(store, db)
            _log.info(
                "%s: %+d sources; %s pairs from %d", db, change, f"{len(store.pairs):,}", len(store.sources)
            )
        elif exists:
            _log.info("%s: nothing new", db)
        elif not failures:
            raise TkError(f"{db}: not made, since none of the scans has text to learn from")
    if failures:
        raise typer.Exit(1)


def build_graph(
    db: Db,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Redo all of it, not just what is new.")] = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Bring a store's consistency graph up to date, and print its angles and mean degree.

    \b
    Examples:
      tk build-graph --db book.h5
      tk build-graph --db book.h5 --rebuild
    """
    import numpy as np

    from toolkit.store import graph
    from toolkit.store.format import load_store, save_store, writing_turn

    with writing_turn(db), progress_bar("finding cells"):
        store = load_store(db)
        count = len(store.pairs) if rebuild else np.count_nonzero(store.pairs.waiting)
        if count:
            store = graph.build_graph(store, rebuild=rebuild)
            save_store(store, db)
    _log.info("%s: found the cells of %s pairs", db, f"{count:,}")
    if len(store.pairs) and not quiet:
        angles, centiles = graph.neighbour_angles(store), (5, 25, 50, 75, 95)
        spread = zip(centiles, np.percentile(angles, centiles), strict=True)
        print(
            "angles between neighbours' cells:", ", ".join(f"{n}% under {angle:.1f}" for n, angle in spread)
        )
        print(f"threshold: {store.widest_angle:.1f} degrees")
        print(
            f"mean degree: {(angles < store.widest_angle).sum(1).mean():.2f} of {angles.shape[1]} neighbours"
        )
