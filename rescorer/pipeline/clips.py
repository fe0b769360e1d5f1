"""Cutting a confusion report's clips from the audio."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.audio import Audio, AudioInfo, audio_info, read_audio
from rescorer.formats.utterances import Utterance
from rescorer.report.page.clips import Clip, within_budget
from rescorer.report.page.model import Sounds
from rescorer.report.summary import some


class ClipCutter:
    """A report is still worth having where some of its clips cannot be cut."""

    def __init__(
        self, names: Sequence[str], found: Mapping[str, Utterance], source: Path, budget: Seconds
    ) -> None:
        self._names, self._source, self._budget = names, source, budget
        self._audio: dict[int, Audio] = {}
        self._infos: dict[int, AudioInfo] = {}
        self._failures: dict[int, str] = {}
        for place, name in enumerate(names):
            try:
                if name in found:
                    self._audio[place] = found[name].audio
            except RescoreError as error:
                self._failures[place] = str(error)

    def cut(self, wanted: Iterable[Clip]) -> Sounds:
        clips = {}
        for clip in within_budget(filter(self._is_there, wanted), self._duration, self._budget):
            try:
                mp3 = self._as_mp3(clip, self._audio[clip.utterance])
                is_open = clip.end >= self._duration(clip.utterance)
                clips[clip._replace(end=np.inf) if is_open else clip] = mp3
            except RescoreError as error:
                self._failures[clip.utterance] = str(error)
        return Sounds(clips, self._audio, self._failures, self._budget)

    def remarks(self) -> list[str]:
        if not (places := sorted(self._failures)):
            return []
        names = some([self._names[place] for place in places])
        return [f"Utterances without clips: {names}. {self._failures[places[0]]}"]

    def _is_there(self, clip: Clip) -> bool:
        place = clip.utterance
        try:
            if (audio := self._audio.get(place)) is None:
                raise RescoreError(f"has no audio named {self._names[place]}", self._source)
            if place not in self._infos and place not in self._failures:
                self._infos[place] = audio_info(audio)
            if place in self._infos and clip.start > self._duration(place):
                raise RescoreError(f"ends before the word at {clip.start:.2f} s", audio.path)
        except RescoreError as error:
            self._failures.setdefault(place, str(error))
        return place not in self._failures

    def _duration(self, place: int) -> Seconds:
        return self._infos[place].duration

    def _as_mp3(self, clip: Clip, audio: Audio) -> bytes:
        rate = 16_000 if self._infos[clip.utterance].rate >= 16_000 else 8_000
        span = replace(audio, start=audio.start + clip.start, end=audio.start + clip.end)
        samples, stream = read_audio(span, rate), io.BytesIO()
        loudest = max(float(np.abs(samples).max(initial=0)), 0.01)
        soundfile.write(stream, samples * (0.7 / loudest), rate, format="MP3")
        return stream.getvalue()
