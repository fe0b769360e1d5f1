"""Charts of the experiments' tables."""

import io
import itertools
import textwrap

import numpy as np
from matplotlib.figure import Figure

from rescorer.report.printer import Table

_COLOURS = ("#999999", "#56b4e9", "#009e73", "#0072b2", "#e69f00", "#cc79a7", "#000000")
_MARKERS = "v^<>sDo"


def draw(table: Table) -> bytes:
    """Return a table's chart as PNG. Columns that do not hold floats are left out."""
    columns = [k for k, cell in enumerate(table.rows[0]) if isinstance(cell, float)]
    values = np.array([[row[k] for k in columns] for row in table.rows], float)
    names = [_plain(str(row[0])) for row in table.rows]
    headings = [_plain(table.header[k]) for k in columns]
    figure = Figure(figsize=(8.5, 4.6), layout="constrained")
    axes = figure.subplots()
    if table.chart == "lines":
        styles = itertools.cycle(zip(_COLOURS, _MARKERS, strict=True))
        for name, series, (colour, marker) in zip(names, values, styles, strict=False):
            axes.plot(headings, series, color=colour, marker=marker, markersize=5, label=name)
        axes.set_xlabel(table.header[0])
    else:
        width = 0.8 / len(columns)
        for k, (heading, colour) in enumerate(zip(headings, itertools.cycle(_COLOURS))):
            places = np.arange(len(names)) - 0.4 + (k + 0.5) * width
            axes.bar(places, values[:, k], width, color=colour, label=heading)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_title(textwrap.fill(_plain(table.title), 70), loc="left", fontsize=11)
    axes.set_ylabel(table.unit)
    axes.set_axisbelow(True)
    axes.grid(axis="y", color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=110)
    return stream.getvalue()


def _plain(text: str) -> str:
    """Keep a label such as SAMPA's `$` from being read as mathematics."""
    return text.replace("$", r"\$")
