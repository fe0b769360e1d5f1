"""Rescore a speech recognizer's lattices with kernel phone classifiers.

The names below are the public API. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rescorer.batch.tasks import Batch as Batch
    from rescorer.core.errors import RescoreError as RescoreError
    from rescorer.formats.slf.reader import read_lattice as read_lattice
    from rescorer.formats.slf.writer import write_lattice as write_lattice
    from rescorer.lattice.graph import Lattice as Lattice
    from rescorer.pipeline.confusions import report_confusions as report_confusions
    from rescorer.pipeline.decode import decode as decode
    from rescorer.pipeline.lattices import Weighting as Weighting
    from rescorer.pipeline.model import Model as Model
    from rescorer.pipeline.model import load_model as load_model
    from rescorer.pipeline.model import save_model as save_model
    from rescorer.pipeline.rescore import rescore_files as rescore_files
    from rescorer.pipeline.rescorer import Rescorer as Rescorer
    from rescorer.pipeline.score import score_files as score_files
    from rescorer.pipeline.train import train as train
    from rescorer.pipeline.tune import tune as tune

__version__ = "0.1.0"

_HOMES = {
    "Batch": "batch.tasks",
    "Lattice": "lattice.graph",
    "Model": "pipeline.model",
    "RescoreError": "errors",
    "Rescorer": "pipeline.rescorer",
    "Weighting": "pipeline.lattices",
    "decode": "pipeline.decode",
    "load_model": "pipeline.model",
    "read_lattice": "formats.slf.reader",
    "report_confusions": "pipeline.confusions",
    "rescore_files": "pipeline.rescore",
    "save_model": "pipeline.model",
    "score_files": "pipeline.score",
    "train": "pipeline.train",
    "tune": "pipeline.tune",
    "write_lattice": "formats.slf.writer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rescorer' has no attribute {name!r}")
    return getattr(import_module(f"rescorer.{_HOMES[name]}"), name)
