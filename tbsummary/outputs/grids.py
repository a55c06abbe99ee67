"""Tables for people, as rows of text that the terminal, Markdown, LaTeX and HTML all show alike."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from tbsummary.report import Report
from tbsummary.text import duration, printable

if TYPE_CHECKING:
    import pandas as pd

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    names: int  # how many columns, from the left, hold names; the others hold figures


def of_runs(report: Report, most: int | None = None) -> Grid:
    grouped = any(run["experiment"] != run["name"] for run in report.runs)
    rows = [
        [
            run["name"],
            *["" if run["experiment"] == run["name"] else run["experiment"]] * grouped,
            f"{run['steps'][1]:,}",
            duration(run["train_time"]),
            *(f"{number:,}" for number in (len(run["pairs"]), len(run["resumes"]), run["points"]["kept"])),
            f"{sum(run['points']['dropped'].values()):,}",
        ]
        for run in report.runs[:most]
    ]
    header = ["run", *["experiment"] * grouped, "steps", "time", "pairs", "resumes", "kept", "dropped"]
    if len(rows) < len(report.runs):
        rows.append([f"and {len(report.runs) - len(rows):,} more", *[""] * (len(header) - 1)])
    return Grid(header, rows, 1 + grouped)


def figure(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _with_spread(mean: float, spread: float) -> str:
    """Both to the place of the spread's second digit."""
    if not math.isfinite(spread):
        return figure(mean)
    if not 1e-7 < spread < 1e12:
        return f"{figure(mean)} ± {spread:.2g}"
    places = max(0, 1 - math.floor(math.log10(spread)))
    return f"{mean:,.{places}f} ± {spread:,.{places}f}"


def of_best(table: pd.DataFrame) -> Grid:
    def score(row: dict[Any, Any], split: str) -> str:
        text = _with_spread(row[split], row.get(f"{split}_std", math.nan))
        return f"{text} (n={row['test_n']})" if split == "test" and 0 < row.get("test_n", 0) < row["n"] else text

    by_run = "run" in table
    rows = [
        [
            *([row["run"], row["label"]] if by_run else [row["experiment"], row["label"], str(row["n"])]),
            f"{row['step']:,.0f}",
            duration(row["train_time"]),
            f"{round(row['evals_since'], 1):g}",
            *(score(row, split) for split in ("train", "valid", "test")),
        ]
        for row in table.to_dict("records")
    ]
    names = ["run", "label"] if by_run else ["experiment", "label", "n"]
    return Grid([*names, "step", "time", "evals since", "train", "valid", "test"], rows, 2)


def markdown(grid: Grid) -> str:
    def line(cells: list[str]) -> str:
        return (
            "| "
            + " | ".join(re.sub(r"([\\`*\[\]<>|&$~]|(?<!\w)_|_(?![^\W_]))", r"\\\1", printable(cell)) for cell in cells)
            + " |"
        )

    rule = "|" + "|".join(" --- " if index < grid.names else " ---: " for index in range(len(grid.header))) + "|"
    return "\n".join([line(grid.header), rule, *map(line, grid.rows)])


def latex(grid: Grid) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(printable(cell).translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"

    begin = rf"\begin{{tabular}}{{{'l' * grid.names}{'r' * (len(grid.header) - grid.names)}}}"
    return "\n".join(
        [begin, r"\hline", line(grid.header), r"\hline", *map(line, grid.rows), r"\hline", r"\end{tabular}"]
    )
