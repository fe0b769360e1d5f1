"""The compiled reader agrees with grammars/slf.lark, and no damaged file gets past it unharmed."""

import re
import struct
from pathlib import Path

import lark
import numpy as np
import pocketsphinx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rescorer.core.errors import RescoreError
from rescorer.formats.files import read_bytes
from rescorer.formats.lm import arpa, trie
from rescorer.formats.slf.header import read_header
from rescorer.formats.slf.scanner import scan
from rescorer.formats.slf.writer import format_lattice
from rescorer.lattice.consensus import consensus
from rescorer.lattice.expansion import apply_lm
from rescorer.lattice.nbest import nbest
from tests.formats.test_slf_reading import SAME, SPHINX
from tests.lattice.builders import (
    SEEDS,
    arpa_text,
    parse,
    parse_lattices,
    random_lattice,
    random_ngrams,
)

GRAMMAR = lark.Lark.open(str(Path(__file__).parents[2] / "grammars/slf.lark"), parser="lalr")
SHORT = {"time": "t", "acoustic": "a", "language": "l", "ngram": "n", "START": "S", "END": "E"}
SHORT |= {"var": "v", "WORD": "W", "div": "d"}


def described(tree):
    """A line's fields as the grammar sees them. Strings stay as they are spelled."""
    fields = {}
    for field in tree.children[1:]:
        if field.data != "other_field":
            name, (token,) = field.children[0], field.children[1].children
            value = token[1:].encode("latin-1")
            if token.type == "BINARY":
                (value,) = struct.unpack(">i" if field.data == "integer_field" else ">f", value)
            fields[SHORT.get(name, str(name))] = float(value) if token.type == "NUMBER" else value
    return fields


def assert_agreement(data):
    (tree,) = GRAMMAR.parse(data.decode("latin-1")).children
    header = read_header(data, 0)
    body = scan(data, header.stop, header.index("N"), header.index("L"))
    assert not body.fault
    assert len(header.fields) == len(tree.children[0].children)
    links = [line for line in tree.children if line.data == "link"]
    nodes = [line for line in tree.children if line.data == "node"]
    assert (len(nodes), len(links)) == (body.nodes.count, body.links.count)
    ids = [node.children[0].children[0] for node in nodes]
    ids = [int(i[1:]) if i[0] == "=" else int.from_bytes(i[1:].encode("latin-1")) for i in ids]
    for rows, lines in (body.nodes, zip(ids, nodes, strict=True)), (body.links, enumerate(links)):
        for row, line in lines:
            found = {name: values[row] for name, values in rows.numbers.items()}
            found |= {"S": rows.source[row], "E": rows.target[row], "v": rows.variant[row]}
            found["W"] = [b"", *body.words][rows.word[row]]
            found["d"] = data[slice(*rows.division[:, row])]
            expected = described(line)
            assert {name: found[name] for name in expected} == {
                name: value if name in "Wd" else pytest.approx(value, rel=1e-14)
                for name, value in expected.items()
            }
            assert not any(found[name] for name in found.keys() - expected.keys() - {"t"})


def field(names, values):
    return st.tuples(st.sampled_from(names.split()), values).map("".join)


def packed(code, values):
    return values.map(lambda value: "~" + struct.pack(code, value).decode("latin-1"))


def pattern(text):
    return st.from_regex(text, fullmatch=True)


NUMBERS = pattern(r"=[-+]?([0-9]{1,9}\.?[0-9]{0,20}|\.[0-9]{1,5})([eE](-[0-9]{1,2}|\+?0?[0-5]))?")
NUMBERS = NUMBERS.filter(lambda text: abs(float(text[1:])) < 1e15)
FLOATS = st.floats(-1e6, 1e6, width=32, allow_subnormal=False)
STRINGS = pattern(r"""=("([a-c #='é]|\\["\\])+"|'[a-c "]+'|([a-c!<#=é]|\\[ '\\]|\\101)+)""")
STRINGS = STRINGS.map(lambda text: text.encode().decode("latin-1"))
OPTIONAL = st.one_of(
    field("t time a acoustic l language n ngram r p ds x1 x9", NUMBERS | packed(">f", FLOATS)),
    field("v var", pattern(r"=[0-9](\.000000)?") | packed(">i", st.integers(0, 2600))),
    field("W WORD", STRINGS),
    field("d div", pattern(r"=(:[a-z+-]{1,5}(,0\.[0-9]{2}(,-[0-9]{1,3})?)?){1,6}:")),
    field("s i a0 x10 acoustics time_2", STRINGS | NUMBERS | st.just("=")),
)
GAPS = st.sampled_from([" ", "\t", "   "])
ENDS = st.sampled_from(["\n", "\r\n", " # a=1\n", "\n\n  ", "\n#J=7\n"])


@st.composite
def files(draw):
    def index(names, value):
        return draw(field(names, st.just(f"={value}") | packed(">i", st.just(value))))

    def line(first, *fields):
        fields = draw(st.permutations([*fields, *draw(st.lists(OPTIONAL, max_size=4))]))
        return first + "".join(draw(GAPS) + each for each in fields) + draw(ENDS)

    nodes = draw(st.permutations(range(draw(st.integers(1, 4)))))
    ends = draw(st.lists(st.tuples(*[st.sampled_from(nodes)] * 2), min_size=1, max_size=4))
    text = draw(field("U UTTERANCE lmname", STRINGS)) + draw(ENDS)
    text += (
        f"{draw(st.sampled_from(['N', 'NODES']))}={len(nodes)}{draw(GAPS | ENDS)}L={len(ends)}\n"
    )
    text += "".join(line(index("I", node)) for node in nodes)
    for link, (start, end) in enumerate(ends):
        text += line(index("J", link), index("S START", start), index("E END", end))
    return text.encode("latin-1") + b"\n"


@given(files())
@example(b"U=a\\\\ N=2 L=1\nI=0\nI=1\nJ=0 W=a\\\\ S=0 E=1\n")
@example(b"N=1 L=1\nI=0\nJ=0 S=0 E=0 W=a W=b W=c W=d W=e\n")
def test_the_scanner_sees_what_the_grammar_does(data):
    assert_agreement(data)


@pytest.mark.parametrize("seed", SEEDS[:5])
def test_our_output_is_in_the_grammar(seed):
    assert_agreement(format_lattice(random_lattice(seed)))


def test_every_writers_sample_is_in_the_grammar(shared):
    for path in sorted((shared / "dialects").glob("*.*l[af]*")):
        assert_agreement(read_bytes(path))


@pytest.mark.parametrize("wrong", ["a=", "a=1x", "a=--1", "a=.", "a=1e", "W=", "bare", "J=0", "=1"])
def test_both_refuse(wrong):
    text = f"N=2 L=1\nI=0 t=0\nI=1 t=1\nJ=0 S=0 E=1 {wrong} l=0\n"
    with pytest.raises(lark.LarkError):
        GRAMMAR.parse(text)
    with pytest.raises(RescoreError):
        parse(text)


def damaged(data, rng):
    """Change, remove, repeat or cut off a few pieces."""
    pieces = re.split(rb"(?<=[\s=])", data) if rng.random() < 0.7 else [bytes([b]) for b in data]
    odd = b"0 ", b"1 ", b"-1 ", b"5\n", b"1e14 ", b"9e99 ", b"~", b'"', b"\\", b"\xff", b"\n", b""
    for place in rng.integers(0, len(pieces), rng.integers(1, 4)):
        choices = odd if rng.random() < 0.5 else pieces
        pieces[place] = choices[rng.integers(len(choices))]
    return b"".join(pieces)[: rng.integers(len(data)) if rng.random() < 0.1 else None]


def test_damaged_lattices_are_refused_or_usable(rounds=3000):
    rng, read = np.random.default_rng(0), 0
    texts = [
        *SAME.values(),
        SPHINX,
        "dir=b\n" + SAME["comments"],
        "base=1.0001 start=0 end=1\n" + SAME["octal"],
    ]
    texts += [format_lattice(random_lattice(seed)) for seed in range(4)]
    texts += [SAME["binary"] + SPHINX.replace(" p=", " d=:a[2],0.1,-3:b,0.2: p=").encode()]
    for turn in range(rounds):
        text = texts[turn % len(texts)]
        try:
            for lattice in parse_lattices(
                damaged(text.encode() if isinstance(text, str) else text, rng)
            ):
                _ = lattice.phones, consensus(lattice), nbest(lattice, 3)
                written = format_lattice(lattice)
                break
        except RescoreError as error:
            assert len(str(error).splitlines()) == 1
            continue
        assert format_lattice(parse(written)) == written
        read += 1
    assert rounds / 20 < read < rounds / 2


def test_damaged_language_models_are_refused_or_usable(tmp_path, rounds=1000):
    rng, lattice, read = np.random.default_rng(0), random_lattice(3), 0
    text = arpa_text(random_ngrams(0, 3)).encode()
    (tmp_path / "text").write_bytes(text)
    model = pocketsphinx.NGramModel.readfile(str(tmp_path / "text"))
    model.write(str(tmp_path / "binary"), model.str_to_type("bin"))
    binary = (tmp_path / "binary").read_bytes()
    for turn in range(rounds):
        changed = bytearray(binary)  # Its tables of values, in the middle, are of no interest.
        changed[rng.integers(-400, 36)] = rng.integers(256)
        try:
            model = trie.parse(bytes(changed)) if turn % 2 else arpa.parse(damaged(text, rng))
            assert np.isfinite(apply_lm(lattice, model).scores["lm"]).all()
            read += 1
        except RescoreError as error:
            assert len(str(error).splitlines()) == 1
    assert 0 < read < rounds
