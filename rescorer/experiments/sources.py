"""Reading a `SplitCorpus`: from a TIMIT tree, from phone labels, or from words that we align."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rescorer.alignment.aligner import MonophoneAligner
from rescorer.core.errors import RescoreError
from rescorer.core.phone_sets import phone_names
from rescorer.core.phones import SILENCE_LABEL, is_silence
from rescorer.core.words import Transcripts, Word, is_marker, vocabulary_of
from rescorer.experiments import timit
from rescorer.experiments.corpus import Labelled, SplitCorpus, hold_out
from rescorer.features.cepstra import RATES
from rescorer.features.frames import to_seconds
from rescorer.formats.audio import SPAN_SLACK, audio_info
from rescorer.formats.dictionary import open_dictionary
from rescorer.formats.files import PathLike
from rescorer.formats.speakers import find_speakers
from rescorer.formats.transcripts import read_references, read_transcripts
from rescorer.formats.utterances import AudioSource, Utterance
from rescorer.hmm.forced import UNKNOWN
from rescorer.training.corpus import load_corpus, train_aligner
from rescorer.training.matching import align_corpus


def read_timit(folder: PathLike) -> SplitCorpus:
    """Read the SI and SX sentences, with folded labels.

    The test set is the core test set. A tree without it has training speakers held out instead.
    """
    utterances = AudioSource(folder).find()
    kept = {}
    for name, phones in _phones(folder, utterances).items():
        speaker, _, sentence = name.lower().partition("_")
        if sentence.startswith("sa"):
            continue
        is_test = utterances[name].audio.path.absolute().parent.parent.parent.name.lower() == "test"
        if speaker in timit.CORE_TEST_SPEAKERS or not is_test:
            spoken = [phone for phone in phones if phone.text != timit.GLOTTAL_STOP]
            kept[name] = [replace(p, text=timit.FOLDED.get(p.text, p.text)) for p in spoken]
    speakers = {name: name.lower().partition("_")[0] for name in kept}
    recordings = _recordings(utterances, kept, speakers, folder)
    core = [r for r in recordings if r.speaker in timit.CORE_TEST_SPEAKERS]
    rest = [r for r in recordings if r.speaker not in timit.CORE_TEST_SPEAKERS]
    return replace(_split(rest, core), scored_as=timit.SCORED_AS)


def read_labelled(
    utterances: Mapping[str, Utterance], phones: PathLike, speakers: PathLike | None = None
) -> SplitCorpus:
    """Read timed phone labels: an MLF, a CTM, or a folder of label files."""
    return _corpus(utterances, _phones(phones, utterances), speakers, phones)


def read_transcribed(
    utterances: Mapping[str, Utterance],
    reference: PathLike,
    dictionary: PathLike,
    speakers: PathLike | None = None,
) -> SplitCorpus:
    """Find the phones by forced alignment, with phone HMMs that are trained on this corpus.

    Unknown words and utterances that cannot be aligned are left out.
    """
    look_up = open_dictionary(dictionary)
    words = _with_audio(read_references(reference, utterances, look_up), utterances, reference)
    lexicon = look_up(vocabulary_of(words))
    spoken = [utterances[name] for name in words]
    loaded = load_corpus(spoken, words, lexicon, {name: name for name in words})
    loaded, examples = align_corpus(
        loaded, models := train_aligner(loaded), MonophoneAligner(models)
    )
    labels = {}
    for speech, example in zip(loaded.speech, examples, strict=True):
        alignment = example.alignment
        spans = to_seconds([alignment.starts, alignment.ends]).T
        labels[speech.name] = [
            Word(loaded.phones[phone], *span)
            for phone, span in zip(alignment.phones, spans, strict=True)
            if phone != UNKNOWN
        ]
    corpus = _corpus(utterances, labels, speakers, reference)
    return replace(corpus, unaligned=len(loaded.skipped))


def _phones(source: PathLike, utterances: Mapping[str, Utterance]) -> Transcripts:
    return _with_audio(read_transcripts(source, utterances, level="phone"), utterances, source)


def _with_audio(
    transcripts: Transcripts, utterances: Mapping[str, Utterance], source: PathLike
) -> Transcripts:
    found = {name: labels for name, labels in transcripts.items() if name in utterances}
    if not found:
        raise RescoreError("labels none of the audio; files pair up by utterance name", source)
    return found


def _corpus(
    utterances: Mapping[str, Utterance],
    labels: Transcripts,
    speakers: PathLike | None,
    source: PathLike,
) -> SplitCorpus:
    who = find_speakers([utterances[name] for name in labels], speakers).by_name
    return _split(_recordings(utterances, labels, who, source))


def _recordings(
    utterances: Mapping[str, Utterance],
    labels: Transcripts,
    speakers: Mapping[str, str],
    source: PathLike,
) -> list[Labelled]:
    written = phone_names([[p.text for p in ps if not is_marker(p.text)] for ps in labels.values()])
    classes = {label: phone for label, phone in written.items() if not is_silence(phone)}
    recordings = []
    for name, phones in labels.items():
        audio = utterances[name].audio
        starts, ends = np.array([(p.start, p.end) for p in phones], float).reshape(-1, 2).T
        if np.isnan(starts + ends).any():
            raise RescoreError(
                f"{name} has labels without times; give timed phones, or words as --ref", source
            )
        duration = audio_info(audio).duration
        if ends.max(initial=0) > duration + SPAN_SLACK:
            raise RescoreError(
                f"{name} has labels up to {ends.max():.2f} s, but {audio.path.name} lasts "
                f"{duration:.2f} s; give the audio that was labelled",
                source,
            )
        names = np.array([classes.get(phone.text, SILENCE_LABEL) for phone in phones], str)
        if (nonempty := ends > starts).any():
            recordings.append(
                Labelled(audio, speakers[name], names[nonempty], starts[nonempty], ends[nonempty])
            )
    return recordings


def _split(recordings: Sequence[Labelled], test: Sequence[Labelled] = ()) -> SplitCorpus:
    if not test:
        recordings, test = hold_out(recordings)
    train, dev = hold_out(recordings)
    lowest = min(audio_info(each.audio).rate for each in (*recordings, *test))
    return SplitCorpus(train, dev, test, max(r for r in RATES if r <= max(lowest, min(RATES))))
