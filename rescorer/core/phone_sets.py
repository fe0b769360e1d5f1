"""From a toolkit's labels to phones. What is part of a phone's name depends on the whole set.

`S` is `s` in ARPAbet and another phone in SAMPA. The digit of `AO1` is stress, and that of `ma1` a
tone. `k-ae` is a biphone, and `a-i` a diphthong. `T_S` is a word of one phone to Kaldi, and `t_S`
an affricate in X-SAMPA.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise

from rescorer.core.phones import ARPABET, POSITION, VOWELS, is_silence
from rescorer.core.words import is_one_case

type Strings = Collection[Sequence[str]]
"""One file's pronunciations or transcripts."""

# ax-h is one TIMIT phone.
_CONTEXT = re.compile(r"(?:(?P<left>.+?)-)??(?P<centre>ax-h|[^-+]+)(?:\+(?P<right>.+))?", re.I)
_NUMBERED = re.compile(r"(?P<stem>.*[^\W\d])(?P<number>\d+)")
_STRESS = re.compile(r"(?<=[^\W\d])[012]$")


def phone_names(*files: Strings) -> dict[str, str]:
    """Map the labels of files in one phone set to their phones.

    Triphone context, Kaldi's positions, and ARPAbet's stress and case are dropped where the files
    show that convention. Otherwise a label is its phone's name. Silence is in lower case.

    >>> phone_names([["DH_B", "AH0_E", "SIL"]])
    {'DH_B': 'dh', 'AH0_E': 'ah', 'SIL': 'sil'}
    >>> list(phone_names([["t_S", "a-i", "S", "a1", "s"]]).values())
    ['t_S', 'a-i', 'S', 'a1', 's']
    """
    labels = [dict.fromkeys(chain.from_iterable(strings)) for strings in files]
    names = {label: label for label in chain.from_iterable(labels)}
    if _has_contexts(names, chain.from_iterable(files)):
        names = {label: _centre(label) for label in names}
    pauses = {label: _unplaced(name).lower() for label, name in names.items() if is_silence(name)}
    speech = {label: name for label, name in names.items() if label not in pauses}
    if _has_positions(speech.values()):
        speech = {label: _unplaced(name) for label, name in speech.items()}
    if _has_stress(speech.values()):
        speech = {label: _STRESS.sub("", name) for label, name in speech.items()}
    if _is_caseless([{speech[label] for label in own if label in speech} for own in labels]):
        speech = {label: name.lower() for label, name in speech.items()}
    return names | speech | pauses


class PhoneSet:
    """The phones of a model or a dictionary, which other files' labels are matched with.

    A set in one case takes labels in any. If it also marks no stress, tone, position or context,
    it takes a label that does.

    >>> PhoneSet(["s", "ah"]).find("S-AH0"), PhoneSet(["s", "S", "a1"]).find("a2")
    ('ah', None)
    """

    def __init__(self, phones: Iterable[str]) -> None:
        self._phones = frozenset(phones)
        speech = [phone for phone in self._phones if not is_silence(phone)]
        self._caseless = {p.lower(): p for p in self._phones} if is_one_case(speech) else {}
        self._is_unmarked = all(_unmarked(phone) == phone.lower() for phone in speech)

    def find(self, label: str) -> str | None:
        """Return the phone that a label stands for, if the set has it."""
        if label in self._phones:
            return label
        return self._caseless.get(_unmarked(label) if self._is_unmarked else label.lower())

    def find_unit(self, label: str) -> str | None:
        """As `find`, for a recognizer's unit, which may have a context and a position."""
        if phone := self.find(label):
            return phone
        return self.find(_centre(label)) or self.find(_unplaced(_centre(label)))

    def adopt(self, names: Mapping[str, str]) -> dict[str, str]:
        """Correct a file's `phone_names`, as a few lines may not show their set's conventions."""
        return {
            label: label if label in self._phones else self.find(name) or name
            for label, name in names.items()
        }


@lru_cache(maxsize=1 << 16)
def _centre(label: str) -> str:
    return unit["centre"] if (unit := _CONTEXT.fullmatch(label)) else label


def _unplaced(label: str) -> str:
    return POSITION.sub("", label)


@lru_cache(maxsize=1 << 16)
def _unmarked(label: str) -> str:
    return _STRESS.sub("", _unplaced(_centre(label))).lower()


def _has_contexts(labels: Iterable[str], strings: Iterable[Sequence[str]]) -> bool:
    """Some label has both contexts, or else most contexts do name the neighbouring phone."""
    units = {label: unit for label in labels if (unit := _CONTEXT.fullmatch(label))}
    lefts, rights = (
        {label: unit[side] for label, unit in units.items() if unit[side]}
        for side in ("left", "right")
    )
    if lefts.keys() & rights.keys():
        return True
    pairs = set(chain.from_iterable(map(pairwise, strings))) if lefts or rights else set()
    agree = [lefts[after] == _centre(before) for before, after in pairs if after in lefts]
    agree += [rights[before] == _centre(after) for before, after in pairs if before in rights]
    return 2 * sum(agree) > len(agree)


def _has_positions(phones: Collection[str]) -> bool:
    return {"_B", "_E"} <= {phone[-2:] for phone in phones} or all(map(POSITION.search, phones))


def _has_stress(phones: Iterable[str]) -> bool:
    """No number is above 2, and most of them follow ARPAbet's vowels."""
    numbered = [parts for phone in set(phones) if (parts := _NUMBERED.fullmatch(phone))]
    vowels = sum(parts["stem"].lower() in VOWELS for parts in numbered)
    return 2 * vowels > len(numbered) and all(_STRESS.search(parts[0]) for parts in numbered)


def _is_caseless(files: Sequence[set[str]]) -> bool:
    """The phones are ARPAbet's, or one file has them in capitals and another does not."""
    written = set().union(*files)
    phones = {phone.lower() for phone in written}
    english = len(phones & ARPABET) / len(phones) if phones & VOWELS else 0
    if all(map(is_one_case, files)):
        return english > 0.5 or not is_one_case(written)
    return english >= 0.9
