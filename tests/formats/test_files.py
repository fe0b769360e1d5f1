import gzip
import os
import stat

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rescorer.core.errors import RescoreError
from rescorer.formats.encodings import decode
from rescorer.formats.files import read_text, replacing, write_file
from rescorer.formats.ledger import note_output, one_job

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))


@given(TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
@example("€§", "utf-8")
@example("ˈʃɑ̃ːə ½ ɲʲ\n" * 500, "utf-8")
@example("# coding: latin-1\né", "utf-8")
@example("+/v8 +AGE-", "utf-8")
def test_unicode_always_reads_as_itself(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text", ["é", "die Maße", "“señor” 5 €", "WORD\n" * 100_000 + "DÉJÀ"], ids=len
)
def test_windows_text(text):
    assert decode(text.encode("cp1252")) == text


def test_a_gzip_bomb_is_refused_before_it_fills_the_memory(tmp_path):
    (tmp_path / "a").write_bytes(gzip.compress(b"a (u)\n" * 1_000_000) * 500)
    with pytest.raises(RescoreError, match="a: expands past the limit"):
        read_text(tmp_path / "a")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions_throughout(tmp_path, mode):
    write_file(path := tmp_path / "a", "old")
    path.chmod(mode)
    os.utime(path, (0, 0))
    with replacing(path):
        assert [stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()] == [mode, mode]
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "")
    assert path.stat().st_mtime > 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner(tmp_path):
    write_file(path := tmp_path / "a", "old")
    os.chown(path, 1234, 5678)
    write_file(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_a_descriptor_is_written_where_it_stands(tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"1")
        write_file(f"/dev/fd/{log.fileno()}", "2")
        log.write(b"3")
    assert (tmp_path / "log").read_text() == "123"


def test_within_a_job_no_file_is_both_read_and_replaced(tmp_path):
    write_file(path := tmp_path / "a", "old")
    (link := tmp_path / "b").hardlink_to(path)
    with one_job(), pytest.raises(RescoreError, match="b: is an input"):
        write_file(link, read_text(path).upper())
    with one_job(), pytest.raises(RescoreError, match="b: is an input"):
        note_output(link)
        read_text(path)
    with one_job():
        text = read_text(path)
        with replacing(path, updating=True) as stream:
            stream.write(text.upper().encode())
    write_file(path, read_text(path) + "!")
    assert path.read_text() == "OLD!"
