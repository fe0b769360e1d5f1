"""From audio files and word transcripts to phone models and aligned examples."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_low

import numpy as np

from rescorer.alignment.lexicon import index_pronunciations
from rescorer.alignment.training_set import FOLDS, Example
from rescorer.core.arrays import Floats
from rescorer.core.errors import RescoreError
from rescorer.core.phones import SILENCE_LABEL
from rescorer.core.threads import map_threads
from rescorer.core.words import Word
from rescorer.features.cepstra import RATES, FrontEnd, mfcc
from rescorer.features.channels import candidates
from rescorer.features.frames import FRAME_RATE
from rescorer.features.noise import NoiseSource, add_noise
from rescorer.features.recording import Recording
from rescorer.formats.audio import Audio, audio_info, read_channels
from rescorer.formats.dictionary import Dictionary
from rescorer.formats.utterances import Utterance
from rescorer.hmm.forced import Transcript
from rescorer.hmm.models import PhoneModels
from rescorer.hmm.training import adapt, train_phone_models

MIN_SECONDS = 10
_FEWEST_OF_A_PHONE = 3
_MOST_UNKNOWN = 0.5
_MOST_HELD_OUT = 2 / 3
_HMM_FRAMES = 3600 * FRAME_RATE  # Monophones gain nothing from more speech than this.
_NOISY_FRAMES = 4 * 3600 * FRAME_RATE  # Beyond this, one noisy copy is variety enough.
_SNR_DB = (0.0, 24.0)


@dataclass(frozen=True, eq=False)
class Speech:
    """One utterance with its words, before it is aligned. It may be on any of its `channels`."""

    name: str
    recording: Recording
    words: Sequence[str]
    fold: int
    channels: Sequence[Recording] = ()

    def features(self) -> Floats:
        return mfcc(self.recording.spectra)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Utterances, their phone set (silence first), and what had to be left out.

    `skipped` gives the reason for each utterance. Unknown words, and words with rare phones, stay
    in their utterances as a garbage model, whose frames are not trained on.
    """

    front_end: FrontEnd
    dictionary: Dictionary
    phones: tuple[str, ...]
    speech: Sequence[Speech]
    skipped: Mapping[str, str]
    unknown_words: tuple[str, ...]
    rare_phones: tuple[str, ...]

    def transcript(self, speech: Speech) -> Transcript:
        index = {phone: number for number, phone in enumerate(self.phones)}
        variants = (self.dictionary.get(word, ()) for word in speech.words)
        return Transcript.of([index_pronunciations(each, index) for each in variants])


def load_corpus(
    utterances: Sequence[Utterance],
    references: Mapping[str, Sequence[Word]],
    dictionary: Dictionary,
    speakers: Mapping[str, str],
    seed: int = 0,
) -> Corpus:
    """Analyse the audio, at 16 kHz if most of it has that rate or more, and else at 8 kHz."""
    words = Counter(word.text for each in utterances for word in references[each.name])
    unknown = tuple(word for word in words if word not in dictionary)
    if sum(words[word] for word in unknown) > _MOST_UNKNOWN * words.total() or not words:
        raise RescoreError(
            f"the dictionary lacks most of the references' words ({' '.join(unknown[:5])} ...); "
            "give one that covers them"
        )
    counts: Counter[str] = Counter()
    for word in words.keys() - unknown:
        for phone, times in Counter(p for phones in dictionary[word] for p in phones).items():
            counts[phone] += words[word] * times
    spoken = sorted(dictionary.phones & counts.keys())
    phones = (SILENCE_LABEL, *(phone for phone in spoken if counts[phone] >= _FEWEST_OF_A_PHONE))

    front_end, skipped = FrontEnd.for_rate(_rate(utterances)), {}
    folds = _folds(Counter(speakers[each.name] for each in utterances), seed)

    def analyse(utterance: Utterance) -> Speech | None:
        try:
            channels = _channels(utterance.audio, front_end)
        except RescoreError as error:
            skipped[utterance.name] = str(error)
            return None
        text = [word.text for word in references[utterance.name]]
        return Speech(utterance.name, channels[0], text, folds[speakers[utterance.name]], channels)

    speech = [each for each in map_threads(analyse, utterances) if each]
    skipped = dict(sorted(skipped.items()))
    if not speech:
        raise RescoreError(next(iter(skipped.values())))
    rare = tuple(phone for phone in spoken if phone not in phones)
    return Corpus(front_end, dictionary, phones, speech, skipped, unknown, rare)


def train_aligner(corpus: Corpus) -> PhoneModels:
    """Train monophones on all speakers but those of fold 0, who are left to test them."""
    chosen = [each for each in corpus.speech if each.fold]
    chosen = chosen[:: _stride(each.recording for each in chosen)]
    features = [each.features() for each in chosen]
    if sum(map(len, features)) < MIN_SECONDS * FRAME_RATE or len(corpus.phones) < 3:
        raise RescoreError(
            f"there is too little speech to train on; give {MIN_SECONDS} s at the very least, "
            "besides the speakers that are held out, and better half an hour"
        )
    return train_phone_models(corpus.phones, features, [*map(corpus.transcript, chosen)])


def with_noise(
    examples: Sequence[Example],
    front_end: FrontEnd,
    source: NoiseSource,
    seed: int,
    finish: Callable[[Recording], Recording],
) -> list[Example]:
    """Give each utterance copies with noise, at signal-to-noise ratios from 0 to 24 dB.

    `finish` gives each copy its streams.
    """
    copies = 1 if sum(len(each.versions[0]) for each in examples) > _NOISY_FRAMES else 4

    def noisy(clean: Recording, number: int, copy: int) -> Floats:
        rng = np.random.default_rng([seed, number, copy])
        snr_db = np.interp((copy + rng.random()) / copies, (0, 1), _SNR_DB)
        return add_noise(clean.load(), source, float(snr_db), rng)

    def extend(number: int, example: Example) -> Example:
        clean = example.versions[0]
        loads = [partial(noisy, clean, number, copy) for copy in range(copies)]
        extra = [finish(Recording(front_end.spectra(load()), clean.rate, load)) for load in loads]
        return replace(example, versions=(clean, *extra))

    return map_threads(extend, range(len(examples)), examples)


def refit_aligner(examples: Sequence[Example], models: PhoneModels) -> PhoneModels:
    """Re-estimate the monophones on every speaker and every version of the recordings."""
    chosen = examples[:: _stride(example.versions[0] for example in examples)]
    features = [
        mfcc(each.versions[n % len(each.versions)].spectra) for n, each in enumerate(chosen)
    ]
    return adapt(models, features, [example.alignment.states for example in chosen])


def _channels(audio: Audio, front_end: FrontEnd) -> list[Recording]:
    """Samples are read again whenever they are needed."""

    def read() -> Floats:
        return candidates(read_channels(audio, front_end.rate))

    return [
        Recording(front_end.spectra(samples), front_end.rate, partial(lambda k: read()[k], number))
        for number, samples in enumerate(read())
    ]


def _folds(utterances: Counter[str], seed: int) -> dict[str, int]:
    """Divide speakers into folds. One who has most of the utterances is not the one held out."""
    order = np.random.default_rng(seed).permutation(sorted(utterances))
    if utterances[order[0]] > _MOST_HELD_OUT * utterances.total():
        order = np.roll(order, 1)
    return {speaker: number % FOLDS for number, speaker in enumerate(order)}


def _stride(recordings: Iterable[Recording]) -> int:
    return sum(map(len, recordings)) // _HMM_FRAMES + 1


def _rate(utterances: Sequence[Utterance]) -> int:
    rates = []
    for utterance in utterances[:: len(utterances) // 100 + 1]:
        with suppress(RescoreError):  # It is reported when the audio is read.
            rates.append(audio_info(utterance.audio).rate)
    return max(rate for rate in RATES if rate <= max(median_low(rates or RATES), RATES[0]))
