"""Figures as rows of text, for the terminal and the report."""

from collections.abc import Sequence

from toolkit.measure.metrics import Scores

SCORE_HEADINGS = ("RMSE", "RMSEB", "PSNR", "SSIM")


def score_cells(scores: Scores) -> list[str]:
    return [f"{scores.rmse:.2f}", f"{scores.rmseb:.2f}", f"{scores.psnr:.2f}", f"{scores.ssim:.4f}"]


def as_text(rows: Sequence[Sequence[str]]) -> str:
    """Names to the left and figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]) for name, *figures in rows
    )
