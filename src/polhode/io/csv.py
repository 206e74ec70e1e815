"""Columns of numbers as a CSV file."""

import csv

import numpy as np

from polhode.aliases import FilePath
from polhode.io.files import refuse_other_format, replacing
from polhode.symbolic.scalar import Array


def write_csv(path: FilePath, columns: dict[str, Array]) -> None:
    refuse_other_format(path, "CSV")
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_text, columns))
        writer.writerows(row.tolist() for row in np.column_stack(list(columns.values())))


def _as_text(heading: str) -> str:
    """A spreadsheet would run a heading that looks like a formula."""
    return "'" + heading if heading.lstrip().startswith(("=", "+", "-", "@")) else heading
