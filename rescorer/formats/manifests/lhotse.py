"""Lhotse's manifests: cuts, or supervisions with their recordings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from rescorer.core.arrays import Seconds
from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike, read_text
from rescorer.formats.json_values import json_records
from rescorer.formats.manifests.rows import Row, optional_text, seconds
from rescorer.formats.names import utterance_name
lazy from rescorer.formats.audio import Audio
lazy from rescorer.formats.commands import command_audio
lazy from rescorer.formats.listings import AudioAt, locate

type Record = Mapping[str, Any]
type Records = Sequence[tuple[int, Record]]

_FAULTS = AttributeError, LookupError, StopIteration, TypeError, ValueError
_KINDS = "supervisions", "recordings"


def is_lhotse(record: Record) -> bool:
    is_cut = str(record.get("type")).endswith("Cut")
    return is_cut or not record.keys().isdisjoint(("supervisions", "recording_id", "sources"))


def rows(records: Records, path: PathLike) -> Iterator[Row | RescoreError]:
    """The partner of a file of supervisions or recordings has the other word in its name."""

    @cache
    def partner(own: str) -> Records:
        other = Path(path).with_name(Path(path).name.replace(own, _KINDS[own == _KINDS[0]]))
        found = (
            json_records(read_text(other), other) if other != Path(path) and other.is_file() else ()
        )
        return [(line, record) for line, record in found if isinstance(record, dict)]

    @cache
    def by(key: str, own: str) -> Mapping[Any, list[Record]]:
        groups: dict[str, list[Record]] = {}
        for _, record in partner(own):
            groups.setdefault(str(record.get(key)), []).append(record)
        return groups

    def recording_of(supervision: Record) -> Record:
        if not (found := by("id", "supervisions").get(str(supervision["recording_id"]))):
            raise RescoreError(
                "its recording is in no file of recordings beside this; give the cuts"
            )
        return found[0]

    for line, record in records:
        try:
            if "sources" in record:
                parts = by("recording_id", "recordings").get(str(record["id"]), [])
                yield from _of_cut(
                    line, {**record, "recording": record, "supervisions": parts}, path, is_cut=False
                )
            elif "recording_id" in record and "supervisions" not in record:
                yield _row(line, record, 0.0, partial(recording_of, record), path)
            else:
                yield from _of_cut(line, record, path, is_cut=True)
        except RescoreError as error:
            yield RescoreError(error.problem, path, line)
        except _FAULTS:
            yield RescoreError("lacks a field of Lhotse's; write the manifest again", path, line)


def _of_cut(line: int, cut: Record, path: PathLike, is_cut: bool) -> list[Row]:
    """A cut of several supervisions gives those, and one of a single supervision gives itself."""

    def recording() -> Record:
        if "recording" not in cut:
            raise RescoreError(
                f"a {cut.get('type', 'cut')} with no recording is not read; attach its recording"
            )
        return cut["recording"]

    start, supervisions = seconds(cut.get("start", 0), "start"), cut.get("supervisions") or []
    parts = [_row(line, {"id": cut["id"], **each}, start, recording, path) for each in supervisions]
    texts = [part.text for part in parts if part.text is not None]
    whole = _row(line, cut, 0.0, recording, path)._replace(
        text=" ".join(texts) if texts else None, speaker=parts[0].speaker if parts else None
    )
    if len(parts) > is_cut:
        return [*parts, whole._replace(stands_for=tuple(part.name for part in parts))]
    return [whole, *(part._replace(stands_for=(whole.name,)) for part in parts)]


def _row(
    line: int, record: Record, offset: Seconds, recording: Callable[[], Record], path: PathLike
) -> Row:
    def find(audio_at: AudioAt) -> Audio:
        start = offset + seconds(record.get("start", 0), "start")
        end = start + seconds(record["duration"], "duration") if "duration" in record else None
        try:
            audio = _source(recording(), record.get("channel"), path, audio_at)
        except _FAULTS:
            raise RescoreError("its recording lacks a source or this channel; correct it") from None
        return replace(audio, start=audio.start + max(start, 0), end=end and audio.start + end)

    text, speaker = (optional_text(record.get(key)) for key in ("text", "speaker"))
    return Row(line, utterance_name(str(record["id"])), find, text, speaker)


def _source(recording: Record, channel: Any, path: PathLike, audio_at: AudioAt) -> Audio:
    """Channels are numbered across a recording's sources. Of several, any may hold the speaker."""
    wanted = channel if isinstance(channel, list) else [] if channel is None else [channel]
    source = next(
        s for s in recording["sources"] if not wanted or wanted[0] in s.get("channels", [0])
    )
    kind, name = source.get("type", "file"), source["source"]
    if kind not in ("file", "command"):
        raise RescoreError(
            f"a source of type {kind} is not read; save the audio, and name its file"
        )

    def named(name: str) -> Audio:
        return audio_at(locate(name, path))

    audio = named(name) if kind == "file" else command_audio(name.rstrip(" |"), named)
    for transform in recording.get("transforms") or ():
        if transform["name"] != "Resample":
            raise RescoreError(f"the transform {transform['name']} is not applied; save the audio")
    if len(wanted) == 1 < len(source.get("channels", ())):
        audio = replace(audio, channel=source["channels"].index(wanted[0]))
    return audio
