"""A language model and scales in place of a lattice's own."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike
from rescorer.lattice.graph import Lattice
from rescorer.lattice.graph_scores import (
    ASSUMED_SCALE,
    has_graph_scores,
    split_graph_scores,
    without_comment,
)
lazy from rescorer.formats.lm.reader import read_lm
lazy from rescorer.lattice.expansion import apply_lm

NO_LM = "none"


@dataclass(frozen=True)
class Weighting:
    """A language model and scales to use in place of a lattice's own. None keeps its own.

    `old_lm` is the model of Kaldi's decoding graph, which `lm` replaces, or "none" to replace the
    whole of the graph's scores.
    """

    lm: PathLike | None = None
    lm_scale: float | None = None
    word_penalty: float | None = None
    acoustic_scale: float | None = None
    pronunciation_scale: float | None = None
    posterior_scale: float | None = None
    old_lm: PathLike | None = None

    @property
    def models(self) -> list[PathLike]:
        """The language models that `apply` may read."""
        return [path for path in (self._old_model, self.lm) if path and self.lm]

    @cached_property
    def _is_empty(self) -> bool:
        return self == Weighting()

    @property
    def _old_model(self) -> PathLike | None:
        return None if os.fspath(self.old_lm or NO_LM) == NO_LM else self.old_lm

    def apply(self, lattice: Lattice) -> Lattice:
        if self._is_empty:
            return lattice
        scales = lattice.scales.overridden(
            lm=self.lm_scale,
            word_penalty=self.word_penalty,
            acoustic=self.acoustic_scale,
            pronunciation=self.pronunciation_scale,
            posterior=self.posterior_scale,
        )
        lattice = replace(lattice, scales=scales)
        if self.lm_scale is not None or self.acoustic_scale is not None:
            lattice = without_comment(lattice, ASSUMED_SCALE)
        if self.lm is None:
            return lattice
        if has_graph_scores(lattice):
            if self.old_lm is None:
                raise RescoreError(
                    "Kaldi's l= holds pronunciation and silence costs besides the LM's; give the "
                    f"decoding graph's LM as --old-lm to keep them, or --old-lm {NO_LM} not to"
                )
            old = self._old_model
            lattice = split_graph_scores(lattice, read_lm(old) if old else None)
        lattice = apply_lm(lattice, read_lm(self.lm))
        return replace(lattice, header={**lattice.header, "lmname": Path(self.lm).name})
