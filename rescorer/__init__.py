"""Rescore a speech recognizer's lattices with kernel phone classifiers.

The names below are the public API. Each is imported when it is first used.
"""

from rescorer.core.version import __version__ as __version__
lazy from rescorer.batch.tasks import Batch
lazy from rescorer.core.errors import RescoreError
lazy from rescorer.formats.lattices import read_lattices
lazy from rescorer.formats.slf.reader import read_lattice
lazy from rescorer.formats.slf.writer import write_lattice
lazy from rescorer.lattice.graph import Lattice
lazy from rescorer.pipeline.confusions import report_confusions
lazy from rescorer.pipeline.decode import decode
lazy from rescorer.pipeline.model import load_model, save_model
lazy from rescorer.pipeline.rescore import Rescorer, rescore_files
lazy from rescorer.pipeline.score import score_files
lazy from rescorer.pipeline.train import train
lazy from rescorer.pipeline.tune import tune
lazy from rescorer.pipeline.weighting import Weighting
lazy from rescorer.rescoring.model import Model

__all__ = [
    "Batch",
    "Lattice",
    "Model",
    "RescoreError",
    "Rescorer",
    "Weighting",
    "decode",
    "load_model",
    "read_lattice",
    "read_lattices",
    "report_confusions",
    "rescore_files",
    "save_model",
    "score_files",
    "train",
    "tune",
    "write_lattice",
]
