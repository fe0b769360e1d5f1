"""Bytes to text."""

lazy import charset_normalizer

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decode(data: bytes) -> str:
    r"""Decode by a byte-order mark, or else as UTF-8, or else as Windows-1252 or Latin-1.

    >>> decode(b"caf\xc3\xa9"), decode(b"caf\xe9"), decode("café".encode("utf-16"))
    ('café', 'café', 'café')
    """
    # With no chunk to judge, the first encoding that fits wins, however odd the text: IPA is.
    matches = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return str(matches.best())
