import itertools
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescorer.core.errors import RescoreError
from rescorer.formats.grammars import parse_hparse, parse_jsgf
from rescorer.formats.networks import parse_word_network, read_network

JSGF = "#JSGF V1.0 UTF-8 en;\ngrammar task;\n"


def sentences(network, longest=4):
    """Each sentence's best log probability, by following links until nothing improves."""
    said = lambda node: () if network.words[node] is None else (network.words[node],)  # noqa: E731
    best, stack = {}, [(network.start, said(network.start), 0.0)]
    while stack:
        node, words, score = stack.pop()
        if len(words) <= longest and score > best.get((node, words), -math.inf):
            best[node, words] = score
            for link in (network.source == node).nonzero()[0]:
                target = network.target[link]
                stack.append((target, words + said(target), score + network.log_probability[link]))
    return {" ".join(words): score for (node, words), score in best.items() if node == network.end}


def spelled(forms, parts):
    """One expression in three notations: HParse, JSGF and Python's."""
    return tuple(form.format(*(part[k] for part in parts)) for k, form in enumerate(forms))


UNARY = [
    ("[ {} ]", "[ {} ]", "(?:{})?"),
    ("{{ {} }}", "( {} )*", "(?:{})*"),
    ("< {} >", "( {} )+", "(?:{})+"),
]
BINARY = [("{} {}", "{} {}", "{}{}"), ("( {} | {} )", "( {} | {} )", "(?:{}|{})")]
EXPRESSIONS = st.recursive(
    st.sampled_from([(word,) * 3 for word in "abc"]),
    lambda inner: (
        st.builds(spelled, st.sampled_from(UNARY), st.tuples(inner))
        | st.builds(spelled, st.sampled_from(BINARY), st.tuples(inner, inner))
    ),
    max_leaves=8,
)


@given(EXPRESSIONS)
def test_both_notations_mean_what_the_regular_expression_does(expression):
    hparse, jsgf, pattern = expression
    strings = (each for size in range(5) for each in itertools.product("abc", repeat=size))
    expected = {" ".join(each) for each in strings if re.fullmatch(pattern, "".join(each))}
    assert set(sentences(parse_hparse(f"$x = {hparse}; ( $x )"))) == expected
    assert set(sentences(parse_jsgf(f"{JSGF}public <x> = {jsgf};"))) == expected


def test_hparse_comments_escapes_and_external_names():
    text = "/* a\r\nnote */ $d=1|café%coffee|\\<s\\>;\r\n(\t'em%% $d )"
    assert set(sentences(parse_hparse(text))) == {"'em 1", "'em café", "'em <s>"}


def test_jsgf_weights_quotes_tags_and_special_rules():
    text = f"""{JSGF}// note
        public <go> = /3/ "new york" {{city}} | /0.5/ <task.more> | /.5/ never <VOID> | /0/ nor;
        <more> = 100% <NULL> | <NULL>; /* note */ public <other> = no;"""
    expected = {"new york": 0.75, "100%": 0.0625, "": 0.0625}
    assert {s: math.exp(p) for s, p in sentences(parse_jsgf(text)).items()} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("weight", ["8f", "8.0F", " 8d ", "0.8e1f", "+8."])
def test_jsgf_weights_are_javas_numbers(weight):
    found = sentences(parse_jsgf(f"{JSGF}public <x> = /{weight}/ a | /2/ b;"))
    assert found == pytest.approx({"a": math.log(0.8), "b": math.log(0.2)})


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
def test_a_networks_words_are_spelled_as_a_lattices(tmp_path, encoding):
    tokens = "!NULL", "#SHARP-SIGN", "'NEW YORK'", "'n'", r"\'em", '"é"', "'!NULL'"
    nodes = [f"I={node} W={token} # note" for node, token in enumerate(tokens)]
    links = [f"J={node} S={node} E={node + 1}" for node in range(6)]
    (tmp_path / "net").write_text("\n".join(["N=7 L=6", *nodes, *links]), encoding)
    assert read_network(tmp_path / "net").vocabulary == [
        "#SHARP-SIGN",
        "NEW YORK",
        "'n'",
        "'em",
        "é",
    ]


@pytest.mark.parametrize(
    ("recursive", "looped"),
    [
        ("a <x> | b", "a* b"),
        ("a [<x>]", "a+"),
        ("[a] <x> | <NULL>", "a*"),
        ("a <y> | c; <y> = b <x> | [a] <y>", "(a+ b)* c"),
    ],
)
def test_right_recursion_is_a_loop(recursive, looped):
    first, second = (sentences(parse_jsgf(f"{JSGF}public <x> = {e};")) for e in (recursive, looped))
    assert set(first) == set(second)


NETWORK = """VERSION=1.0 base=10
SUBLAT=digit
N=3 L=3
I=0 W=!NULL
I=1 W="o h"
I=2
J=0 S=0 E=1 l=-1
J=1 S=1 E=2
J=2 S=0 E=2 W=\\'em # a word on a link
.
NODES=3 LINKS=3
I=5 WORD=go
I=6 L=digit
I=7 W=!NULL
J=0 START=5 END=6
J=1 S=6 E=6 l=-2.0
J=2 S=6 E=7
"""


def test_a_word_network_with_a_sub_lattice(tmp_path):
    (tmp_path / "net").write_bytes(b"\xef\xbb\xbf" + NETWORK.replace("\n", "\r\n\r\n").encode())
    ten = math.log(10)
    assert sentences(read_network(tmp_path / "net"), 3) == pytest.approx({
        "go o h": -ten, "go 'em": 0, "go 'em 'em": -2, "go o h o h": -2 - 2 * ten,
        "go o h 'em": -2 - ten, "go 'em o h": -2 - ten,
    })  # fmt: skip


def test_htk_compiles_a_grammar_to_the_same_sentences(tmp_path, peer):
    (tmp_path / "gram").write_text(
        "$d = one | two%2; $n = $d [ $d ]; ( [ dial ] < $n | oh > { please } )"
    )
    subprocess.run([peer("HParse"), "gram", "net"], cwd=tmp_path, check=True)
    assert sentences(read_network(tmp_path / "net")) == sentences(read_network(tmp_path / "gram"))


def test_the_example_grammars_agree():
    folder = Path(__file__).parents[2] / "grammars"
    hparse, jsgf = (
        sentences(read_network(folder / f"digits.{end}"), 2) for end in ("gram", "jsgf")
    )
    assert {sentence.lower() for sentence in hparse} == set(jsgf)
    assert len(jsgf) == 11 + 11**2
    assert "B TWO" in sentences(read_network(folder / "spelling.gram"), 2)


def doubling(rule, count=40):
    return "".join(rule.format(k + 1, k) for k in range(count))


FAULTS = [
    ("$a = x;\n( $b )", r"g:2: \$b is not defined"),
    ("$a = x;\n$a = y; ( $a )", "g:2: .*defined twice"),
    ("$a = x $a y; ( $a )", "within itself"),
    ("( a |\n )", r"g:2: unexpected '\)'"),
    ("( a ", "unexpected end"),
    ("", "unexpected end"),
    ("( << a b >> )", "context-dependent"),
    ("(" * 3000 + "a" + ")" * 3000, "limit of 64"),
    ("$a0 = x;" + doubling("$a{0} = $a{1} $a{1};") + "( $a40 )", "limit of"),
    (
        JSGF + "<a0> = <NULL>;" + doubling("<a{0}> = <a{1}> <a{1}>;") + "public <s> = <a40>;",
        "limit of",
    ),
    (JSGF + "<a> = x;", "no public rule"),
    (JSGF + "import <other.*>;\npublic <a> = x;", "g:3: imports"),
    (JSGF + "public <a> = <a> x | y;", "within itself"),
    (NETWORK.removesuffix("J=2 S=6 E=7\n"), "2 links, but the header says N=3 L=3"),
    (NETWORK.replace("L=digit", "L=other"), "g:13: .*other is not defined"),
    (NETWORK.replace("E=7", "E=8"), "g:17: .*must name nodes"),
    (NETWORK.replace("-2.0", "nan"), "g:16: .*not a finite"),
    (NETWORK.replace("E=7", "E=5"), "not one of each"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_faults(tmp_path, text, message):
    (tmp_path / "g").write_text(text)
    with pytest.raises(RescoreError, match=message):
        read_network(tmp_path / "g")


def test_bombs_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    part = "SUBLAT=p{0}\nN=2 L=1\nI=0 L=p{1}\nI=1 L=p{1}\nJ=0 S=0 E=1\n.\n"
    bombs = [
        "$a0 = x;" + doubling("$a{0} = $a{1} | $a{1};") + "( < $a40 > )",
        "SUBLAT=p0\nN=2 L=1\nI=0 W=x\nI=1\nJ=0 S=0 E=1\n.\n" + doubling(part),
        "( " + "a " * 2_000_000 + ")",
    ]
    for number, text in enumerate(bombs):
        (tmp_path / str(number)).write_text(text)
    program = """if True:
        import pathlib, resource, pytest
        from rescorer.core.errors import RescoreError
        from rescorer.formats.networks import read_network
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        for path in pathlib.Path().glob("[0-9]"):
            with pytest.raises(RescoreError, match="limit"):
                read_network(path)
    """
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)


SAMPLES = [
    (parse_hparse, "$d = a | b%c; /* x */ ( [ go ] < $d > { \\$ } )"),
    (parse_jsgf, JSGF + 'public <s> = /2/ <d>+ {t} | /1/ "a b" [<s>]; <d> = (a | <NULL>)*;'),
    (parse_word_network, NETWORK),
]


@given(st.sampled_from(SAMPLES), st.data())
def test_damaged_grammars_are_read_or_refused(sample, data):
    parse, text = sample
    for _ in range(data.draw(st.integers(1, 3))):
        at, gone = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 3))
        text = (
            text[:at]
            + data.draw(st.text('$=;|<>[]{}()/*\\"%-09a \n', max_size=2))
            + text[at + gone :]
        )
    try:
        network = parse(text)
    except RescoreError as error:
        assert "\n" not in str(error)
    else:
        assert max([network.start, network.end, *network.source, *network.target]) < len(
            network.words
        )
