"""HParse and JSGF grammars. Both parse into one kind of tree, which becomes a word network."""

import math
import re
from functools import cache
from typing import NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike
from rescorer.hmm.network import MAX_LINKS, WordNetwork

MAX_CHARACTERS = 2_000_000
MAX_NESTING = 64
#: Words, brackets and uses of rules, with every rule expanded.
MAX_SYMBOLS = 300_000

_HPARSE = r"""
start: rule* "(" choice ")"
rule: RULE "=" choice ";"
choice: sequence ("|" sequence)*
?sequence: _factor+
_factor: MODEL | RULE | "(" choice ")" | optional | star | plus | context_loop
optional: "[" choice "]"
star: "{" choice "}"
plus: "<" choice ">"
context_loop: "<<" choice ">>"

NAME: /(\\.|[^\s{}\[\]<>|=$();\\\/%])(\\.|[^\s{}\[\]<>|=();\\\/%])*/
MODEL: NAME ("%" (NAME | "%"))?
RULE: "$" NAME
%ignore /\s+|\/\*(.|\n)*?\*\//
"""

_JSGF = r"""
start: _HEADER "grammar" WORD ";" (rule | public | imported)*
imported: "import" RULE ";"
public: "public" RULE "=" choice ";"
rule: RULE "=" choice ";"
choice: weighted ("|" weighted)*
weighted: [WEIGHT] sequence
?sequence: (_atom | star | plus)+
_atom: WORD | QUOTED | RULE | "(" choice ")" | optional
optional: "[" choice "]"
star: _atom "*"
plus: _atom "+"

_HEADER.2: /#JSGF[^;\n]*;/
WORD: /[^\s;=|*+<>()\[\]{}\/"]+/
QUOTED: /"(\\.|[^"\\\n])*"/
RULE: /<[^<>\s]+>/
WEIGHT: /\/\s*\+?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?[fFdD]?\s*\//
%ignore /\s+|\/\*(.|\n)*?\*\/|\/\/[^\r\n]*|\{(\\.|[^}\\])*\}/
"""

type _Node = Tree[Token] | Token
type _Ends = list[tuple[int, float]]


def parse_hparse(text: str, path: PathLike | None = None) -> WordNetwork:
    """Parse HTK's notation: `$name = expression;` definitions, then `( expression )`.

    >>> parse_hparse("$digit = ONE | TWO; ( DIAL < $digit > )").vocabulary
    ['DIAL', 'ONE', 'TWO']
    """
    form = "an HParse grammar is `$name = expression;` lines, then `( expression )`"
    *rules, sentence = _parse(_HPARSE, text, path, form)
    return _Builder(rules, path).network(sentence)


def parse_jsgf(text: str, path: PathLike | None = None) -> WordNetwork:
    """Parse a JSGF grammar, and return the sentences of its first public rule.

    Alternatives share their probability by their weights, or else evenly. Tags are ignored.
    """
    form = "a JSGF grammar is `#JSGF V1.0;`, `grammar NAME;`, then `public <name> = expression;`"
    _, *rules = _parse(_JSGF, text, path, form)
    kinds = {rule.data: rule.children[0] for rule in reversed(rules)}
    if "imported" in kinds:
        problem = "imports another grammar; copy its rules into this file"
        raise RescoreError(problem, path, kinds["imported"].line)
    if "public" not in kinds:
        raise RescoreError(f"has no public rule; {form}", path)
    return _Builder(rules, path).network(kinds["public"])


@cache
def _parser(syntax: str) -> Lark:
    return Lark(syntax, parser="lalr")


def _parse(syntax: str, text: str, path: PathLike | None, form: str) -> list:
    if len(text) > MAX_CHARACTERS:
        raise RescoreError(f"is longer than the limit of {MAX_CHARACTERS:,} characters", path)
    try:
        return _parser(syntax).parse(text).children
    except UnexpectedInput as error:
        found = str(getattr(error, "token", None) or getattr(error, "char", ""))
        what = repr(found[:40]) if found else "end"
        raise RescoreError(f"unexpected {what}; {form}", path, max(error.line, 1)) from None


class _Part(NamedTuple):
    """An expression's nodes: where it may begin and end, each with a log probability.

    `empty` is the log probability of the empty word string.
    """

    first: _Ends
    last: _Ends
    empty: float = -math.inf


def _weighted(ends: _Ends, weight: float) -> _Ends:
    return [] if weight == -math.inf else [(node, own + weight) for node, own in ends]


class _Builder:
    """Glushkov's construction, with a null node where many words would link to many.

    A loop leads back to words alone, so no cycle is made of null nodes.
    """

    def __init__(self, rules: list, path: PathLike | None) -> None:
        self.path = path
        self.rules: dict[str, _Node] = {}
        for name, expression in (rule.children for rule in rules):
            if name in self.rules:
                raise RescoreError(f"{name} is defined twice; rename one", path, name.line)
            self.rules[name] = expression
        self.words: list[str | None] = [None, None]
        self.links: dict[tuple[int, int], float] = {}
        self.open: dict[str, list[int]] = {}  # Rules being expanded, and where they recur.
        self.symbols = 0

    def network(self, sentence: _Node) -> WordNetwork:
        part = self.build(sentence, 0, frozenset())
        self.link([(0, 0.0)], part.first)
        self.link(part.last + _weighted([(0, 0.0)], part.empty), [(1, 0.0)])
        links = ((*ends, weight) for ends, weight in self.links.items())
        return WordNetwork.of(self.words, links, 0, 1)

    def build(self, node: _Node, depth: int, ending: frozenset[str]) -> _Part:
        """Add an expression's nodes. It is the last thing in each of the rules `ending`."""
        self.symbols += 1
        if self.symbols > MAX_SYMBOLS or depth > MAX_NESTING:
            raise RescoreError(
                f"expands past the limit of {MAX_NESTING} nested brackets and rules, or of "
                f"{MAX_SYMBOLS:,} symbols; simplify the grammar",
                self.path,
            )
        if isinstance(node, Token):
            return self.rule(node, depth, ending) if node.type == "RULE" else self.token(node)
        if node.data == "choice":
            return self.choice(node.children, depth + 1, ending)
        if node.data == "sequence":
            parts = [self.build(child, depth, frozenset()) for child in node.children[:-1]]
            return self.chain([*parts, self.build(node.children[-1], depth, ending)])
        if node.data == "optional":
            return self.build(node.children[0], depth, ending)._replace(empty=0.0)
        if node.data == "context_loop":
            problem = (
                "`<< >>` is a loop of context-dependent models, which are not used; write `< >`"
            )
            raise RescoreError(problem, self.path)
        first, last, empty = self.build(node.children[0], depth, frozenset())
        self.link(last := self.gathered(last), first)
        return _Part(first, last, 0.0 if node.data == "star" else empty)

    def token(self, token: Token) -> _Part:
        """A word, without HParse's `%name`; or the words within JSGF's quotes."""
        words = [str(token)]
        if token.type == "QUOTED":
            words = re.sub(r"\\(.)", r"\1", token[1:-1]).split()
        elif token.type == "MODEL":
            words = [re.sub(r"\\(.)|%.*", r"\1", token)]
        ends = [[(self.node(word), 0.0)] for word in words]
        return self.chain([_Part(end, end) for end in ends])

    def rule(self, use: Token, depth: int, ending: frozenset[str]) -> _Part:
        name = re.sub(r"^<.*\.", "<", use) if use not in self.rules else str(use)
        if name in ("<NULL>", "<VOID>"):
            return _Part([], [], 0.0 if name == "<NULL>" else -math.inf)
        if name not in self.rules:
            raise RescoreError(f"{use} is not defined; define it", self.path, use.line)
        if name in self.open:
            if name not in ending:
                problem = f"{use} is used within itself, and not last; write a loop instead"
                raise RescoreError(problem, self.path, use.line)
            self.open[name].append(self.node(None))
            return _Part([(self.open[name][-1], 0.0)], [])
        self.open[name] = []
        first, last, empty = self.build(self.rules[name], depth, ending | {name})
        if again := dict.fromkeys(self.open.pop(name), 0.0):
            first = [end for end in first if end[0] not in again]
            self.link(restart := self.gathered(list(again.items())), first)
            last = last + _weighted(restart, empty)
        return _Part(first, last, empty)

    def choice(self, children: list, depth: int, ending: frozenset[str]) -> _Part:
        shares = [1.0] * len(children)
        if getattr(children[0], "data", None) == "weighted":
            weights, children = ([child.children[k] for child in children] for k in (0, 1))
            shares = [float(weight.strip("/ \t\r\nfFdD")) if weight else 1.0 for weight in weights]
            total = sum(shares) or 1.0
            shares = [share / total for share in shares]
        first, last, empty = [], [], -math.inf
        for child, share in zip(children, shares, strict=True):
            part, weight = self.build(child, depth, ending), math.log(share) if share else -math.inf
            first += _weighted(part.first, weight)
            last += part.last
            empty = max(empty, part.empty + weight)
        return _Part(first, last, empty)

    def chain(self, parts: list[_Part]) -> _Part:
        first: _Ends = []
        last: _Ends = []
        empty = 0.0
        for part in parts:
            self.link(last := self.gathered(last), part.first)
            first += _weighted(part.first, empty)
            last = _weighted(last, part.empty) + part.last
            empty += part.empty
        return _Part(first, last, empty)

    def node(self, word: str | None) -> int:
        self.words.append(word)
        return len(self.words) - 1

    def gathered(self, ends: _Ends) -> _Ends:
        """Lead many ends into one null node, which stands for them from now on."""
        if len(ends) <= 2:
            return ends
        self.link(ends, hub := [(self.node(None), 0.0)])
        return hub

    def link(self, sources: _Ends, targets: _Ends) -> None:
        if len(self.links) + len(sources) * len(targets) > MAX_LINKS:
            problem = f"expands past the limit of {MAX_LINKS:,} links; simplify the grammar"
            raise RescoreError(problem, self.path)
        for source, leaving in sources:
            for target, entering in targets:
                known = self.links.get((source, target), -math.inf)
                self.links[source, target] = max(known, leaving + entering)
