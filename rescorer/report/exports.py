"""A confusion report as text, CSV and JSON."""

import csv
import io
import json
from typing import Any

from rescorer.evaluation.analysis import Analysis
from rescorer.evaluation.scoring import total
from rescorer.report.printer import plain_table
from rescorer.report.summary import counts_data, format_score, score_data
from rescorer.report.tables import TITLES, Findings, heading

_TEXT_ROWS = 20
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def format_text(findings: Findings) -> str:
    """Return the overall results, and the head of each table."""
    phones = total(findings.system.phones.alignment)
    parts = [
        format_score(findings.comparison)
        + f"Phones      {phones.error_rate:.2f}% ({phones.errors:,} in {phones.length:,})\n"
    ]
    for key, rows in findings.tables.items():
        if rows:
            cut = f" ({_TEXT_ROWS} of {len(rows):,})" if len(rows) > _TEXT_ROWS else ""
            cells = [row.values() for row in rows[:_TEXT_ROWS]]
            table = plain_table([*map(heading, rows[0])], cells)
            parts.append(f"{_title(key, findings.unit)}{cut}\n{table}")
    return "\n".join(parts)


def _title(key: str, unit: str) -> str:
    if (key, unit) == ("word_pairs", "phone"):
        return "Substituted phones"
    return TITLES[key].replace("word", unit).replace("Word", unit.title())


def format_csv(findings: Findings) -> str:
    """Return a row for each cell of the phone matrix and each word error. A gap is left empty."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    counts = ["count", "baseline"] if findings.baseline else ["count"]
    writer.writerow(["level", "reference", "hypothesis", *counts])
    for level, rows in (("phone", findings.phone_cells), ("word", findings.word_errors)):
        writer.writerows([level, *map(_inert, row.values())] for row in rows)
    return stream.getvalue()


def format_json(findings: Findings) -> str:
    """Return the score, the phone matrices, and every table whole."""
    data = {"score": score_data(findings.comparison), "phones": _phone_data(findings.system)}
    if findings.baseline:
        data["baseline_phones"] = _phone_data(findings.baseline)
    return json.dumps(data | findings.tables, ensure_ascii=False) + "\n"


def _inert(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_SIGNS) else value


def _phone_data(analysis: Analysis) -> dict[str, Any]:
    return counts_data(total(analysis.phones.alignment)) | {
        "labels": analysis.confusions.phones,
        "matrix": analysis.confusions.counts.tolist(),
        "unknown_words": analysis.phones.unknown,
    }
