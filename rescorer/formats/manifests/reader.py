"""Telling manifests by their content, and taking their audio or their words."""

import logging
from collections.abc import Collection, Iterator, Sequence

from rescorer.core.errors import RescoreError
from rescorer.core.words import bare_word
from rescorer.formats.files import PathLike, read_text
from rescorer.formats.json_values import json_records
from rescorer.formats.manifests import flat, lhotse
from rescorer.formats.manifests.rows import Row
from rescorer.formats.mlf import TranscriptEntry
lazy from rescorer.formats.listings import AudioAt, Listed

ENDINGS = (".json", ".jsonl", ".tsv", ".csv")

type Rows = Sequence[Row | RescoreError]


def parse_manifest(text: str, path: PathLike) -> Rows | None:
    """Return each line's utterances or its fault, or None if the text is no manifest."""
    is_json = text.lstrip(" \t\r\n[").startswith("{")
    found = list(json_records(text, path)) if is_json else flat.table_records(text, path)
    records = [(line, each) for line, each in found or () if not isinstance(each, RescoreError)]
    faults = [each for _, each in found or () if isinstance(each, RescoreError)]
    if any(flat.names_a_file(record) for _, record in records) or (faults and not is_json):
        return [*faults, *flat.rows(records, path)]
    if any(lhotse.is_lhotse(record) for _, record in records):
        return [*faults, *lhotse.rows(records, path)]
    return None


def manifest_audio(path: PathLike, audio_at: AudioAt) -> list[Listed]:
    """A line that is too damaged to name its utterance is reported, and passed over."""
    if (rows := parse_manifest(read_text(path), path)) is None:
        raise RescoreError(
            "is no manifest; expected JSON lines with audio_filepath, Lhotse's, or a table with a "
            "column file_name or path",
            path,
        )
    listed = []
    for row in rows:
        if isinstance(row, RescoreError):
            logging.getLogger("rescorer").warning("Skipped %s.", row)
            continue
        try:
            listed.append(
                Listed(row.name, row.locate(audio_at), row.speaker, None, bool(row.stands_for))
            )
        except RescoreError as error:
            fault = RescoreError(f"{row.name}: {error}", path, row.line)
            listed.append(Listed(row.name, fault, row.speaker, None, bool(row.stands_for)))
    return listed


def manifest_entries(
    rows: Rows, path: PathLike, names: Collection[str]
) -> Iterator[TranscriptEntry]:
    """Any fault is raised: an error rate of the other lines would be a wrong one."""
    spoken = []
    for row in rows:
        if isinstance(row, RescoreError):
            raise row
        spoken += [row] * (row.text is not None)
    if not spoken:
        raise RescoreError("has no text, sentence or transcription; give the transcripts", path)
    asked = {r.name: r.stands_for for r in spoken if r.stands_for and r.name in names}
    asked = {name: others for name, others in asked.items() if not any(n in names for n in others)}
    replaced = {name for others in asked.values() for name in others}
    for row in spoken:
        if row.name in asked if row.stands_for else row.name not in replaced:
            words = list(map(bare_word, (row.text or "").split()))
            yield TranscriptEntry(row.name, words, path, row.line)
