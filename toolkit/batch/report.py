"""Outcomes as JSON lines and as a summary."""

import json
from collections import Counter
from collections.abc import Sequence

from toolkit.batch.jobs import Outcome


def json_line(outcome: Outcome) -> str:
    """`factor` and `store` are those of the page that was enlarged most."""
    stores = dict(outcome.stores)
    factor = max(stores, default=1.0 if outcome.status == "done" else None)
    pages = [
        {
            "width": page.shape[1],
            "height": page.shape[0],
            "dpi": page.dpi,
            "factor": page.factor or 1.0,
            "store": stores.get(page.factor or 0),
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
            "notes": outcome.notes,
            "error": outcome.error,
            "seconds": round(outcome.seconds, 3),
        }
    )


def summary(outcomes: Sequence[Outcome], seconds: float) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    pages = sum(len(outcome.pages) for outcome in outcomes)
    text = f"{counts['done']} written ({pages} page{'s' * (pages != 1)}), "
    text += f"{counts['skipped']} skipped, {counts['failed']} failed in {seconds:.1f} s"
    if primitives := sum(outcome.primitives for outcome in outcomes):
        share = sum(outcome.well_matched for outcome in outcomes) / primitives
        text += f"; the store matched {share:.0%} of the primitives well"
    return text
