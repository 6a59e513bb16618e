"""A comparison as a table, as sentences and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from toolkit.measure.comparison import Comparison
from toolkit.measure.curves import ERRORS
from toolkit.measure.metrics import Scores
from toolkit.measure.ocr import word_error
from toolkit.measure.tables import SCORE_HEADINGS, score_cells
from toolkit.measure.trial import ORIGINAL

LABELS = {
    "nearest": "nearest",
    "bilinear": "bilinear",
    "bicubic": "bicubic",
    "spline": "cubic spline",
    "lanczos": "Lanczos",
    "thin-plate": "thin-plate spline",
    "network": "tk nn-resize",
    "base": "tk sr --method base",
    "chang": "tk sr --method chang",
    "consistent": "tk sr",
    "starter": "tk sr without --db",
    ORIGINAL: "original",
}


@dataclass(frozen=True)
class _Total:
    """One method's figures over all pages."""

    scores: Scores
    ratio: float | None  # of its RMSE to cubic spline's, unless that is zero
    seconds: float
    word_error: float | None

    def for_json(self) -> dict[str, float | None]:
        return self.scores.for_json() | {
            name: value for name, value in vars(self).items() if name != "scores"
        }


def table(comparison: Comparison) -> list[list[str]]:
    """The headings, and a row for each method."""
    rows = [
        ["method", *SCORE_HEADINGS, "ratio", "seconds"] + ["word error"] * bool(comparison.setup.language)
    ]
    for name, total in _totals(comparison).items():
        ratio = "-" if total.ratio is None else f"{total.ratio:.3f}"
        words = [] if total.word_error is None else [f"{total.word_error:.2f}%"]
        rows.append([LABELS[name], *score_cells(total.scores), ratio, f"{total.seconds:.2f}", *words])
    return rows


def remarks(comparison: Comparison) -> list[str]:
    """What was measured, and whether the user's store helped."""
    setup, files, trials = comparison.setup, comparison.files, comparison.trials
    lines = [f"{_count(len(trials), 'page')}, made {setup.scale} times coarser with {setup.degradation()}."]
    if left_out := sum(file.left_out for file in files):
        lines.append(
            f"The store has learnt {_count(left_out, 'file')} of these; a file's own pairs were left out."
        )
    if setup.store.widest_angle is None and len(setup.store.pairs):
        lines.append(
            "The store has no graph yet, so tk sr is the same as --method chang; run tk build-graph."
        )
    if setup.language:
        transcribed = sum(file.transcription is not None for file in files)
        if transcribed < len(files):
            others = _count(len(files) - transcribed, "file")
            lines.append(
                f"For {others} with no transcription, the true words are those read in the original."
            )
        if transcribed:
            lines.append(f"The word error on the originals is {_word_error(comparison, ORIGINAL):.2f}%.")
    if setup.store_name:
        errors = [(trial.scores["consistent"].rmse, trial.scores["starter"].rmse) for trial in trials]
        own, starter = map(sum, zip(*errors, strict=True))
        change = own / starter - 1 if starter else 0
        lines.append(
            f"With {setup.store_name}, RMSE is {abs(change):.1%} {'higher' if change > 0 else 'lower'} than "
            f"without it. It helps on {sum(a < b for a, b in errors)} of {_count(len(errors), 'page')}."
        )
    return lines


def for_json(comparison: Comparison) -> dict[str, Any]:
    setup = comparison.setup
    document = {
        "scale": setup.scale,
        "blur": setup.blur,
        "degradation": setup.degradation(),
        "store": setup.store_name,
        "methods": {name: total.for_json() for name, total in _totals(comparison).items()},
        "original_word_error": _word_error(comparison, ORIGINAL),
        "pages": [
            {
                "name": file.path.name,
                "page": number,
                "left_out": file.left_out,
                "methods": {
                    name: scores.for_json() | {"seconds": trial.seconds[name]}
                    for name, scores in trial.scores.items()
                },
            }
            for file in comparison.files
            for number, trial in enumerate(file.pages, 1)
        ],
    }
    curves = {"errors": ERRORS.tolist(), "hit_rates": list(map(asdict, comparison.curves))}
    return document | {"curves": curves if comparison.curves else None}


def _totals(comparison: Comparison) -> dict[str, _Total]:
    trials = comparison.trials
    means = {name: Scores.mean([trial.scores[name] for trial in trials]) for name in trials[0].scores}
    return {
        name: _Total(
            mean,
            mean.rmse / means["spline"].rmse if means["spline"].rmse else None,
            sum(trial.seconds[name] for trial in trials) / len(trials),
            _word_error(comparison, name),
        )
        for name, mean in means.items()
    }


def _word_error(comparison: Comparison, method: str) -> float | None:
    return (
        word_error(file.reading(method) for file in comparison.files) if comparison.setup.language else None
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
