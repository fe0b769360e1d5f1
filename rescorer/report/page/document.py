"""The page as one file that needs no other and no network."""

import base64
import gzip
import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from rescorer.core.version import __version__
from rescorer.evaluation.scoring import total
from rescorer.report import summary
from rescorer.report.page.model import MAX_UTTERANCES, MAX_WORDS, Cutter, Data, PageModel
from rescorer.report.printer import cell_text
from rescorer.report.tables import Findings

_ALIGNMENT = 8
_KINDS = frozendict({"Int8": "<i1", "Int16": "<i2", "Int32": "<i4", "Float64": "<f8"})


def format_page(
    findings: Findings, options: Sequence[tuple[str, str]], cut: Cutter | None = None
) -> str:
    """Return the page. `options` are the command's, with their values."""
    model = PageModel(findings)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell_text)
    tree, arrays = _packed(model.data(cut))
    return environment.get_template("page.html").render(
        findings=findings,
        options=options,
        version=__version__,
        summary=summary,
        phone_counts=[total(analysis.phones.alignment) for analysis in findings.analyses],
        held=len(model.utterances),
        limits=(MAX_UTTERANCES, MAX_WORDS),
        tree=_base64(gzip.compress(tree, 1, mtime=0)),
        arrays=_base64(gzip.compress(arrays, 1, mtime=0)),
        import_map={"imports": _modules()},
    )


def _packed(data: Data) -> tuple[bytes, bytes]:
    """JSON, in which each array is its type and its place among the bytes that follow."""
    arrays = bytearray()

    def stored(value: Any) -> dict[str, Any]:
        array = np.frombuffer(value, np.int8) if isinstance(value, bytes) else value
        largest = max(array.max(initial=0), ~array.min(initial=0))
        kind = next((k for k in list(_KINDS)[:-1] if largest <= np.iinfo(_KINDS[k]).max), "Float64")
        arrays.extend(bytes(-len(arrays) % _ALIGNMENT))
        place = {"array": kind, "offset": len(arrays), "length": len(array)}
        arrays.extend(array.astype(_KINDS[kind]).tobytes())
        return place

    return json.dumps(data, default=stored, separators=(",", ":")).encode(), bytes(arrays)


def _modules() -> dict[str, str]:
    """Each file of the script, under the name by which the others import it."""
    return {
        f"#{file.name.removesuffix('.js')}": "data:text/javascript;base64,"
        + _base64(file.read_bytes())
        for file in sorted((files(__package__) / "script").iterdir(), key=str)
    }


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
