"""The demonstration: the packaged model on the packaged example."""

from dataclasses import dataclass

from rescorer.evaluation.alignment import align
from rescorer.formats.lattice_files import find_lattices
from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.formats.utterances import AudioSource
from rescorer.lattice.paths import best_path, path_words
from rescorer.pipeline.model import PACKAGED
from rescorer.pipeline.rescore import Rescorer

EXAMPLE = PACKAGED.parent / "example"


@dataclass(frozen=True)
class DemoResult:
    """One recording's reference, and its words and word errors before and after rescoring."""

    name: str
    reference: list[str]
    before: list[str]
    after: list[str]
    errors_before: int
    errors_after: int


def run_demo() -> list[DemoResult]:
    """Rescore the example's lattices, which PocketSphinx wrote."""
    rescorer, references, results = Rescorer(), read_transcripts(EXAMPLE / "reference.trn"), []
    for utterance in AudioSource().pair(find_lattices(EXAMPLE)):
        assert utterance.lattice is not None
        old = read_lattice(utterance.lattice)
        new = rescorer.rescore(old, utterance.audio).lattice
        before, after = ([w.text for w in path_words(each, best_path(each))] for each in (old, new))
        reference = [word.text for word in references[utterance.name]]
        errors = align([reference, reference], [before, after]).errors
        results.append(DemoResult(utterance.name, reference, before, after, *errors.tolist()))
    return results
