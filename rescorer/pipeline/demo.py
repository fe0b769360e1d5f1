"""The demonstration: the packaged model on the packaged example."""

from dataclasses import dataclass

from rescorer.evaluation.alignment import align
from rescorer.formats.slf.reader import read_lattice
from rescorer.formats.transcripts import read_transcripts
from rescorer.formats.utterances import find_lattices, pair_audio
from rescorer.lattice.paths import best_path, path_words
from rescorer.pipeline.model import PACKAGED
from rescorer.pipeline.rescorer import Rescorer

EXAMPLE = PACKAGED.parent / "example"


@dataclass(frozen=True)
class Clip:
    """One recording's reference, and its words and word errors before and after rescoring."""

    name: str
    said: list[str]
    before: list[str]
    after: list[str]
    errors: tuple[int, int]


def run_demo() -> list[Clip]:
    """Rescore the example's lattices, which PocketSphinx wrote."""
    rescorer, references, clips = Rescorer(), read_transcripts(EXAMPLE / "reference.trn"), []
    for utterance in pair_audio(find_lattices(EXAMPLE)):
        assert utterance.lattice is not None
        old = read_lattice(utterance.lattice)
        new = rescorer.rescore(old, utterance.audio).lattice
        before, after = ([w.text for w in path_words(each, best_path(each))] for each in (old, new))
        said = [word.text for word in references[utterance.name]]
        errors = align([said, said], [before, after]).errors
        clips.append(Clip(utterance.name, said, before, after, (int(errors[0]), int(errors[1]))))
    return clips
