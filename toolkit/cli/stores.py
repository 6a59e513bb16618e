"""`tk build-db` and `tk build-graph`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from toolkit.cli.common import Quiet, Threads, progress_bar
from toolkit.cli.teaching import Blur, CapturedPairs, Scans, captures
from toolkit.errors import TkError, UsageError

if TYPE_CHECKING:
    from toolkit.refining import Refined

_log = logging.getLogger("toolkit")
_NOTICEABLE = 0.01  # a gain that the few parts held aside can show


Db = Annotated[Path, typer.Option("--db", metavar="STORE", help="The store's file.")]


def build_db(
    db: Db,
    scans: Scans = None,
    scale: Annotated[int | None, typer.Option(metavar="2|3|4", help="3 for a new store by default.")] = None,
    base: Annotated[
        Literal["net", "bilinear"] | None, typer.Option(help="net by default; bilinear is the paper's.")
    ] = None,
    blur: Blur = None,
    max_pairs: Annotated[
        int | None,
        typer.Option(min=1, max=500_000_000, metavar="N", help="Grow to this many pairs at most."),
    ] = None,
    shrink: Annotated[
        bool, typer.Option("--shrink", help="Drop old pairs for good, so that all sources share --max-pairs.")
    ] = False,
    like: Annotated[
        Path | None, typer.Option(metavar="COARSE_PAGE", help="Learn for pages of this size and look.")
    ] = None,
    for_dpi: Annotated[
        float | None, typer.Option(metavar="N", help="Learn for pages of this resolution.")
    ] = None,
    pair: CapturedPairs = None,
    minutes: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Refine the network for this long; under a minute by default. "
            "With 0 it is not refined, and no tiles of the scans are kept.",
        ),
    ] = None,
    rendered: Annotated[
        int, typer.Option(min=0, max=1000, metavar="N", help="Also learn so many sources that tk renders.")
    ] = 0,
    renew: Annotated[
        bool, typer.Option("--renew", help="Learn all the sources again, on the network that tk now ships.")
    ] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take out these sources: files, names or ids from tk info.")
    ] = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Make a store from sharp scans or PDFs, or add to one. Scans that it knows are passed over.

    \b
    Examples:
      tk build-db rescans/ --db book.h5 --like coarse/page-001.tif
      tk build-db --pair phone.jpg flatbed.tif --db forms.h5 --scale 2
      tk build-db --remove page-17.tif --db book.h5
    """
    from toolkit.atomic import check_writable
    from toolkit.refining import Refined, refine, wants_tiles
    from toolkit.store.captures import origins, page_with_text
    from toolkit.store.contents import Settings
    from toolkit.store.format import load_store, save_store, writing_turn
    from toolkit.store.grow import NoRoom, add_sources, new_store, remove_sources
    from toolkit.store.rendered import rendered_harvesters
    from toolkit.store.sampling import with_samples
    from toolkit.store.scans import Intake, check_renewal, check_settings, named_sources
    from toolkit.store.skipped import load_skipped, save_skipped
    from toolkit.store.tiles import Tiling

    given: dict[str, Any] = {"scale": scale, "base": base, "blur": blur, "for_dpi": for_dpi}
    coarse, given["text_height"] = page_with_text(like) if like else (None, None)
    asked = {name: value for name, value in given.items() if value is not None}
    settings = Settings(**asked)
    if remove and (pair or max_pairs or rendered or renew or not scans):
        raise UsageError("--remove takes the sources to remove, and nothing to add or limit")
    if shrink and not max_pairs:
        raise UsageError("--shrink needs --max-pairs, the size to shrink to")
    only_less = remove or (shrink and not (scans or pair or rendered))
    wanted = [] if only_less or (rendered and not scans and not pair) else captures(scans, pair)
    with writing_turn(db), progress_bar("learning") as report:
        exists = only_less or renew or (db.exists() and db.stat().st_size > 0)
        old = load_store(db) if exists else new_store(settings)
        check_settings(old.settings, asked, db)
        start = replace(new_store(old.settings), attributes=old.attributes) if renew else old
        tiling = Tiling(old.settings.scale, refining=wants_tiles(start, minutes))
        intake = Intake(load_skipped(db, old.settings), tiling)
        harvesters = intake.harvesters(start, wanted) + rendered_harvesters(start, rendered)
        if renew:
            check_renewal(old, (source for source, _ in harvesters), db)
        if harvesters or remove:
            check_writable(db)
        if remove:
            store = remove_sources(old, set().union(*(named_sources(old, name, db) for name in scans or [])))
        else:
            try:
                store = add_sources(start, harvesters, max_pairs, report, shrink=shrink)
            except NoRoom as error:
                raise UsageError(f"{db}: {error}") from error
        if renew:
            check_renewal(old, store.sources, db)
        if store is not start:
            store = with_samples(store, tiling.tiles, coarse)
            refined = (
                refine(store, tiling.tiles, minutes, report) if tiling.tiles or remove else Refined(store)
            )
            store = refined.store
            change = len(store.sources) - len(old.sources)
            del old, start, harvesters  # Windows replaces no file that is mapped
            save_store(store, db, made_from=origins(intake.learnt, db))
            totals = f"{change:+} sources; {len(store.pairs):,} pairs from {len(store.sources)}"
            _log.info("%s: %s%s", db, totals, "; next, run tk build-graph" * bool(store.pairs.waiting.any()))
            if tiling.refining and (intake.learnt or refined.gain is not None):
                _give_verdict(db, refined)
        elif exists:
            _log.info("%s: nothing new", db)
        elif not intake.failures:
            reason = max(intake.reasons, key=intake.reasons.count, default="too little print")
            raise TkError(f"{db}: not made, since no page can teach it: {reason}")
        if db.exists():
            save_skipped(intake.skipped, db, store.settings)
    if intake.failures:
        raise typer.Exit(1)


def _give_verdict(db: Path, refined: "Refined") -> None:
    if refined.gain is None:
        _log.warning("%s: too little print to refine the network or measure a gain; add a whole page", db)
    elif refined.gain >= _NOTICEABLE:
        _log.info("%s: %.0f%% less error on your pages", db, 100 * refined.gain)
    else:
        advice = "add more or sharper pages of one kind, or a --pair, or --renew with more --minutes"
        _log.warning("%s: no measurable gain on your pages; %s", db, advice)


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

    from toolkit.store.format import load_store, save_store, writing_turn
    from toolkit.store.graph import update_graph

    with writing_turn(db), progress_bar("building the graph"):
        store = load_store(db)
        count = len(store.pairs) if rebuild else np.count_nonzero(store.pairs.waiting)
        store, angles = update_graph(store, rebuild)
        if count:
            save_store(store, db)
    _log.info("%s: %s", db, f"{count:,} pairs joined the graph" if count else "the graph is up to date")
    if store.widest_angle is not None and not quiet:
        centiles = 5, 25, 50, 75, 95
        spread = zip(centiles, np.percentile(angles, centiles), strict=True)
        degree = (angles < store.widest_angle).sum(1).mean()
        print("angles between neighbours' cells:", ", ".join(f"{n}% under {at:.1f}" for n, at in spread))
        print(f"threshold: {store.widest_angle:.1f} degrees")
        print(f"mean degree: {degree:.2f} of {angles.shape[1]} neighbours")
