"""The tables of docs/accuracy.md. A ratio is the mean RMSE over cubic spline's."""

import io
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from corpus import CROP, grey
from PIL import Image
from scipy import ndimage
from timing import TK, WORK, run

from toolkit import Store, load_model, load_store, nn_resize, super_resolve
from toolkit.compute.arrays import Array, U8x2
from toolkit.compute.threads import parallel_map
from toolkit.embedding import CONSTANTS
from toolkit.measure.classical import CLASSICAL, cubic_spline
from toolkit.measure.excerpts import busiest
from toolkit.measure.ocr import Words, recognise, transcription, word_error
from toolkit.measure.trial import Enlarger
from toolkit.methods import Method
from toolkit.pages import find_images
from toolkit.patches import trust
from toolkit.simulate.degrade import to_bytes

Case = tuple[U8x2, U8x2]  # the truth, and the coarse page

COMMANDS: dict[str, Enlarger] = {"nn-resize": nn_resize, "sr": super_resolve}
_OCR_SETS = {"forms": ("eng", 3), "photos": ("rus", 3), "receipts": ("eng", 6), "tables": ("eng", 6)}
_INSIDE = np.s_[12:-12, 12:-12]  # of a pair's crop; the pixels outside it have lost their surroundings


def degradations(sharp: U8x2, scale: int) -> dict[str, U8x2]:
    """They are made without tk's own simulation, on which it was trained."""

    def blurred(coarse_pixels: float) -> Array:
        cells = in_cells(ndimage.gaussian_filter(np.float32(sharp), coarse_pixels * scale))
        centre = slice((scale - 1) // 2, scale // 2 + 1)
        return cells[:, centre, :, centre].mean((1, 3))

    def in_cells(page: Array) -> Array:
        return page.reshape(len(page) // scale, scale, -1, scale)

    noise = np.random.default_rng(0).standard_normal(np.floor_divide(sharp.shape, scale))
    photo = io.BytesIO()
    Image.fromarray(to_bytes(blurred(0.6) + 3 * noise)).save(photo, "JPEG", quality=80)
    scan = to_bytes(in_cells(sharp).mean((1, 3)) + 2 * noise)
    return {"paper": to_bytes(blurred(1.4 / 3)), "scanner": scan, "phone": grey(photo)}


def cases(folder: Path, scale: int) -> dict[str, list[Case]]:
    """By condition."""
    found: dict[str, list[Case]] = {}
    for page in map(grey, find_images([folder])):
        truth = page[busiest(page, CROP)]
        for condition, coarse in degradations(truth, scale).items():
            found.setdefault(condition, []).append((truth, coarse))
    return found


def together(conditions: Mapping[str, list[Case]]) -> list[Case]:
    return [case for pages in conditions.values() for case in pages]


def rmse(truth: U8x2, result: U8x2) -> float:
    return float(np.sqrt(np.mean(np.square(np.float64(result) - truth))))


def unfitted(truth: U8x2, result: U8x2) -> float:
    return rmse(truth[_INSIDE], result[_INSIDE])


def fitted(truth: U8x2, result: U8x2) -> float:
    """What is left after the best gain and offset, since a phone and a flatbed share no tone curve."""
    correlation = np.corrcoef(truth[_INSIDE].ravel(), result[_INSIDE].ravel())[0, 1]
    return float(truth[_INSIDE].std() * np.sqrt(1 - correlation**2))


def errors(method: Enlarger, pages: Sequence[Case], measure: Callable[[U8x2, U8x2], float] = rmse) -> Array:
    return np.array([measure(truth, method(coarse, len(truth) // len(coarse))) for truth, coarse in pages])


def ratio(
    method: Enlarger, pages: Sequence[Case], measure: Callable[[U8x2, U8x2], float] = rmse
) -> tuple[float, float]:
    """And the worst page's."""
    own, plain = errors(method, pages, measure), errors(cubic_spline, pages, measure)
    return own.sum() / plain.sum(), (own / plain).max()


def row(name: str, cells: Sequence[object]) -> None:
    print("|", " | ".join([name, *(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells)]), "|")


def table(methods: Mapping[str, Enlarger], columns: Mapping[str, Sequence[Case]]) -> None:
    row("", list(columns))
    for name, method in methods.items():
        row(name, ["{:.3f} ({:.2f})".format(*ratio(method, pages)) for pages in columns.values()])


def real_pairs(corpus: Path, pattern: str) -> list[Case]:
    return [
        (grey(f.with_suffix(".truth.png")), grey(f)) for f in sorted((corpus / "real/pairs").glob(pattern))
    ]


def real(corpus: Path) -> None:
    def folded(words: Words) -> Words:
        return Counter(word.casefold() for word in words.elements())

    def reading(method: Enlarger, name: str, page: Path) -> tuple[Words, Words]:
        return folded(transcription(page)), folded(recognise(method(grey(page), 3), *_OCR_SETS[name]))

    sets = {name: find_images([corpus / "real" / name]) for name in _OCR_SETS}
    for name in [name for name, pages in sets.items() if None in map(transcription, pages)]:
        print(f"{name}: left out, until each page has its publisher's words beside it, in NAME.gt.txt")
        del sets[name]
    pairs = real_pairs(corpus, "*-x?.png")
    row("", ["pairs", "unfitted", *sets, "mean"])
    for label, method in ({"Lanczos": CLASSICAL["lanczos"]} | COMMANDS).items():
        wrong = [word_error(parallel_map(partial(reading, method, name), sets[name])) for name in sets]
        ratios = (ratio(method, pairs, measure)[0] for measure in (fitted, unfitted))
        row(label, [*ratios, *(f"{each:.1f}" for each in (*wrong, np.mean(wrong)))])


def simulated(corpus: Path) -> None:
    for scale in 3, 2, 4:
        table(
            {f"{name} x{scale}": each for name, each in COMMANDS.items()}, cases(corpus / "scans/test", scale)
        )


def built(name: str, *arguments: object) -> Store:
    """By the commands. It is made once, and then only if they find something new."""
    file = WORK / f"{name}.h5"
    file.parent.mkdir(parents=True, exist_ok=True)
    run(*TK, "build-db", *arguments, "--db", file)
    run(*TK, "build-graph", "--db", file, "-q")
    return load_store(file)


def steps(store: Store) -> dict[str, Enlarger]:
    """The method, with its steps switched on one after another."""

    def unpropagated(page: U8x2, scale: int) -> U8x2:
        base = store.settings.base
        with mock.patch.dict(CONSTANTS, {base: replace(CONSTANTS[base], coupling=0.0)}):
            return super_resolve(page, scale, store=store)

    found: dict[str, Enlarger] = {"the base": partial(super_resolve, store=store, method="base")}
    if store.refined:
        found["and the pairs"] = partial(super_resolve, store=replace(store, refined=None), method="chang")
    name = "and the refined network" if store.refined else "and the pairs"
    return found | {
        name: partial(super_resolve, store=store, method="chang"),
        "and the graph": unpropagated,
        "and belief propagation": partial(super_resolve, store=store),
    }


def harm(store: Store, pages: Sequence[Case], measure: Callable[[U8x2, U8x2], float] = rmse) -> str:
    own, base = (
        errors(partial(super_resolve, store=store, method=method), pages, measure)
        for method in ("consistent", "base")
    )
    return f"{own.sum() / base.sum():.3f} of the base's error; the worst page has {(own / base).max():.3f}"


def own(corpus: Path) -> None:
    names, rows = ("novel", "office", "fraktur"), {}
    stores = {name: built(f"own-{name}", corpus / "scans/own" / name / "grow") for name in names}
    for name, store in stores.items():
        conditions = cases(corpus / "scans/own" / name / "test", 3).values()
        for step, method in steps(store).items():
            rows.setdefault(step, []).append(np.mean([ratio(method, pages)[0] for pages in conditions]))
    row("", [*names, "mean"])
    for step, ratios in rows.items():
        row(step, [*ratios, np.mean(ratios)])
    unrelated = together(cases(corpus / "scans/test", 3))
    print("the office store on the test pages:", harm(stores["office"], unrelated))


def phone(corpus: Path) -> None:
    options = [
        word
        for form in (corpus / "scans/pairs" / f"phonescan-{name}" for name in ("expense", "invoice"))
        for word in ("--pair", f"{form}-lr-phone7.jpg", f"{form}-hr-flatbed300.jpg")
    ]
    store = built("phone", *options, "--scale", 2)
    other_sheets = real_pairs(corpus, "phone7-sheet0[2689]-x2.png")
    for name, method in steps(store).items():
        row(name, [ratio(method, other_sheets, fitted)[0]])
    print("on the other phone:", harm(store, real_pairs(corpus, "phone5-*-x3.png"), fitted))


def large(corpus: Path) -> None:
    conditions, options = cases(corpus / "scans/test", 3), (corpus / "scans/train", "--max-pairs", 5_400_000)
    table(
        steps(built("bilinear", *options, "--base", "bilinear", "--blur", 1.4)),
        {"paper": conditions["paper"]},
    )
    table(steps(store := built("5.4M", *options)), conditions)
    print(harm(store, together(conditions)))


def checks(corpus: Path) -> None:
    """Each check on a store's trust, switched off in turn. It needs the stores of the three parts above."""

    def flat(folder: str) -> list[Case]:
        return together(cases(corpus / folder, 3))

    own = [(f"own-{name}", flat(f"scans/own/{name}/test"), rmse) for name in ("novel", "office", "fraktur")]
    others = [(name, flat("scans/test"), rmse) for name in ("own-novel", "own-fraktur", "5.4M")]
    others.append(("phone", real_pairs(corpus, "phone5-*-x3.png"), fitted))
    stores = {name: load_store(WORK / f"{name}.h5") for name, *_ in own + others}

    def measured(method: Method) -> list[Array]:
        return [
            errors(partial(super_resolve, store=stores[name], method=method), pages, measure)
            for name, pages, measure in own + others
        ]

    switches = {
        "all checks": nullcontext(),
        "likeness": mock.patch("toolkit.banding.likeness", return_value=None),
        "homogeneity": mock.patch.object(Store, "unity", 1),
        "strangeness": mock.patch.object(trust, "_STRANGENESS", (8, 9)),
        "distance": mock.patch.object(trust, "_DISTANCE", (8, 9)),
        "agreement": mock.patch.object(trust, "_AGREEMENT", (-2, -1)),
    }
    general = measured("base")
    row("", ["own pages", "the worst other page"])
    for name, switch in switches.items():
        with switch:
            shares = list(map(np.divide, measured("consistent"), general))
        row(name, [np.mean(shares[: len(own)]), np.concatenate(shares[len(own) :]).max()])


def first_paper(corpus: Path) -> None:
    """Its table and curves, from the store that `large` builds."""
    crops = WORK / "crops"
    crops.mkdir(exist_ok=True)
    for number, (truth, _) in enumerate(cases(corpus / "scans/test", 3)["paper"]):
        Image.fromarray(truth).save(crops / f"{number}.png")
    options = "--db", WORK / "bilinear.h5", "--html", WORK / "first-paper.html", "--json"
    found = json.loads(run(*TK, "compare", crops, *options).output)
    for name in "bilinear", "spline", "chang", "consistent":
        row(name, [found["methods"][name][figure] for figure in ("rmse", "rmseb", "ratio")])
    for curve in found["curves"]["hit_rates"]:
        rates = (
            np.interp(0.1, found["curves"]["errors"], curve[x]) for x in ("sufficiency", "predictability")
        )
        row(f"{curve['direction']}, {curve['share']:.0%} of the store", [f"{rate:.0f}" for rate in rates])


def second_paper(corpus: Path) -> None:
    model = WORK / "paper-model.h5"
    WORK.mkdir(parents=True, exist_ok=True)
    methods = {"bicubic": CLASSICAL["bicubic"]}
    for units in 8, 32, 128, 256:
        options = "--paper", "--hidden", units, "--steps", 1500, "--rate", 0.01, "--force", "-q"
        run(*TK, "train-nn", corpus / "scans/train", "--model", model, *options)
        methods[f"{units} units"] = partial(nn_resize, model=load_model(model))
    table(methods, cases(corpus / "scans/test", 2))


PARTS = real, simulated, own, phone, large, checks, first_paper, second_paper
