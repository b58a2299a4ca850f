"""Figures and tables as plain text, which reads the same in a terminal, a pipe and a log."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[object]], text_columns: int = 1) -> str:
    """Format rows as columns. The first `text_columns` are aligned left, and the rest right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if column < text_columns else ">" for column in range(len(widths))]
    lines = (zip(row, sides, widths, strict=True) for row in cells)
    return "\n".join("  ".join(f"{cell:{side}{width}}" for cell, side, width in line).rstrip() for line in lines)


def clock(seconds: float) -> str:
    """Format a duration as M:SS or H:MM:SS."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}" if minutes >= 60 else f"{minutes}:{rest:02d}"


def interval(low: float, high: float, *, style: str = ".2f") -> str:
    return f"{low:{style}} to {high:{style}}"
