"""Outcomes as JSON lines and as a summary."""

import json
from collections import Counter
from collections.abc import Sequence

from toolkit.batch.jobs import Options, Outcome


def json_line(outcome: Outcome) -> str:
    """`factor` and `store` are those of the page that was enlarged most."""
    stores = dict(outcome.stores)
    factor = max(stores, default=1.0 if outcome.status == "done" else None)
    pages = [
        {
            "number": page.number,
            "width": page.shape[1],
            "height": page.shape[0],
            "dpi": page.dpi,
            "factor": page.factor or 1.0,
            "store": stores.get(page.factor or 0),
            "text_height": page.text_height and round(page.text_height, 1),
            "doubtful": page.doubtful,
        }
        for page in outcome.pages
    ]
    return json.dumps(
        {
            "input": str(outcome.source),
            "output": outcome.target and str(outcome.target),
            "status": outcome.status,
            "factor": factor,
            "store": stores.get(factor or 0),
            "matched": round(outcome.well_matched / outcome.primitives, 4) if outcome.primitives else None,
            "pages": pages,
            "doubtful_pages": outcome.doubtful,
            "notes": outcome.notes,
            "error": outcome.error,
            "seconds": round(outcome.seconds, 3),
        }
    )


def doubts(outcomes: Sequence[Outcome]) -> list[str]:
    """A line for each file that has a doubtful page."""
    return [
        f"{outcome.source}: doubtful: the print on page{'s' * (len(outcome.doubtful) > 1)} "
        f"{', '.join(map(str, outcome.doubtful))} is too small or blurred to trust"
        for outcome in outcomes
        if outcome.doubtful
    ]


def totals(outcomes: Sequence[Outcome], options: Options, seconds: float) -> str:
    files = Counter(outcome.status for outcome in outcomes)
    pages = [(outcome.source, page) for outcome in outcomes for page in outcome.pages]
    count = len({(source, page.number) for source, page in pages})
    passed = count - len({(source, page.number) for source, page in pages if page.factor})
    text = f"{files['done']} written ({count} page{'s' * (count != 1)}"
    if passed:
        text += f", {passed} passed through" + " unchanged" * (
            not (options.write.bilevel or options.write.quality)
        )
    text += f"), {files['skipped']} skipped, {files['failed']} failed in {seconds:.1f} s"
    primitives = sum(outcome.primitives for outcome in outcomes)
    if options.recipe.file and primitives:
        share = sum(outcome.well_matched for outcome in outcomes) / primitives
        text += f"; your store knew {share:.0%} of the print"
    return text
