"""Manifests of one record an utterance: NeMo's, Common Voice's and Hugging Face's."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike, ending_of
from rescorer.formats.manifests.rows import Row, optional_text, seconds
from rescorer.formats.names import utterance_name
lazy from rescorer.formats.audio import Audio
lazy from rescorer.formats.listings import AudioAt, locate

type Record = Mapping[str, Any]

_FIELDS = {
    "file": ("audio_filepath", "file_name", "path", "audio_path", "wav_filename", "audio"),
    "text": ("text", "sentence", "transcription", "transcript", "normalized_text"),
    "speaker": ("speaker", "speaker_id", "client_id"),
    "channel": ("channel_selector", "channel"),
    "name": ("id", "utt_id", "utterance_id"),
}
_TITLE_LINES = 6


def names_a_file(record: Record) -> bool:
    return not record.keys().isdisjoint(_FIELDS["file"])


def table_records(text: str, path: PathLike) -> list[tuple[int, Record | RescoreError]] | None:
    """A table's rows by their headings, or None if no line near the top has a file's heading.

    Unless the file is named as a table, a second heading must be known: "path" is also a word.
    """
    least = 1 if ending_of(path) in (".csv", ".tsv") else 2
    for skipped, line in enumerate(text[:4096].splitlines()[:_TITLE_LINES]):
        for sign in "\t,;":
            headings = [re.sub(r"\s", "_", cell.strip(' "').lower()) for cell in line.split(sign)]
            roles = {role for role, names in _FIELDS.items() if set(names) & set(headings)}
            if "file" in roles and len(roles) >= least:
                return list(_records(text, skipped + 1, sign, headings, path))
    return None


def rows(records: Sequence[tuple[int, Record]], path: PathLike) -> Iterator[Row | RescoreError]:
    """An utterance is named after its file, unless that name serves several.

    Then it has its `id`, or else the file's name and any offset in hundredths of a second.
    """
    uses = Counter(utterance_name(str(_field(record, "file")).strip()) for _, record in records)
    for line, record in records:
        try:
            if not isinstance(file := _field(record, "file"), str) or not file.strip():
                raise RescoreError(f"names no audio; add {_FIELDS['file'][0]}, or remove the line")
            name = utterance_name(file.strip())
            if uses[name] > 1:
                if _is_given(record, "offset"):
                    name += f"-{round(100 * seconds(record['offset'], 'offset')):07}"
                name = utterance_name(optional_text(_field(record, "name")) or name)
            text, speaker = (optional_text(_field(record, each)) for each in ("text", "speaker"))
            yield Row(line, name, partial(_audio, record, Path(path)), text, speaker or None)
        except RescoreError as error:
            yield RescoreError(error.problem, path, line)


def _records(
    text: str, skipped: int, sign: str, headings: list[str], path: PathLike
) -> Iterator[tuple[int, Record | RescoreError]]:
    """A quote in Common Voice's sentences need not be closed, so a line with tabs is one row."""
    lines = io.StringIO(text, newline=None).readlines()[skipped:]
    reader = csv.reader(
        lines,
        delimiter=sign,
        skipinitialspace=sign != "\t",
        quoting=csv.QUOTE_NONE if sign == "\t" else csv.QUOTE_MINIMAL,
        strict=True,
    )
    while True:
        line = skipped + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield line, RescoreError(f"is no row of CSV ({error}); correct its quotes", path, line)
            continue
        cells = [_unquoted(cell.strip()) if sign == "\t" else cell.strip() for cell in cells]
        if any(cells[len(headings) :]):
            problem = f"has {len(cells)} cells under {len(headings)} headings; quote its text"
            yield line, RescoreError(problem, path, line)
        elif any(cells) and not (len(cells) == 1 and cells[0].startswith("#")):
            yield line, dict(zip(headings, cells, strict=False))


def _unquoted(cell: str) -> str:
    is_quoted = re.fullmatch(r'"(?:[^"]|"")*"', cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _field(record: Record, role: str) -> Any:
    """Hugging Face's `audio` is a record of its own, with a `path`."""
    value = next((record[key] for key in _FIELDS[role] if key in record), None)
    return value.get("path") if role == "file" and isinstance(value, dict) else value


def _is_given(record: Record, key: str) -> bool:
    return record.get(key) not in (None, "")


def _audio(record: Record, path: Path, audio_at: AudioAt) -> Audio:
    """A duration without an offset is the file's own, and often rounded."""
    name = _field(record, "file").strip()
    beside = (path.parent / folder / name for folder in ("", "clips"))
    audio = audio_at(next(filter(Path.is_file, beside), None) or locate(name, path))
    if _is_given(record, "offset"):
        start = seconds(record["offset"], "offset")
        length = seconds(record["duration"], "duration") if _is_given(record, "duration") else 0
        audio = replace(audio, start=start, end=start + length if length else None)
    channel = str(_field(record, "channel")).strip("[]")
    return replace(audio, channel=int(channel)) if re.fullmatch("[0-9]{1,4}", channel) else audio
