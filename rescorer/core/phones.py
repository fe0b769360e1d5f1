"""The phonetic classes of English, and the labels of silence. Phones are `phone_sets` names."""

import re
from functools import lru_cache

SILENCE_LABEL = "sil"
#: Kaldi's mark of a phone's place in its word.
POSITION = re.compile(r"(?<=.)_[BEIS]$", re.IGNORECASE)

_CLASS_MEMBERS = {
    "vowel": "iy ih ix ey eh ae aa ao ah ax ax-h ow uh uw ux er axr ay aw oy",
    "approximant": "w y r l el",
    "nasal": "m em n en nx ng eng",
    "fricative": "f v th dh s z sh zh hh hv",
    "affricate": "ch jh",
    "stop": "p b t d dx k g q",
    "closure": "pcl bcl tcl dcl kcl gcl cl vcl",
    "silence": "sil sp spn nsn pau epi h# #h <sil> !sil",
}
#: The ARPAbet and TIMIT phones by class, with neighbours in sound next to each other.
CLASSES = {name: tuple(members.split()) for name, members in _CLASS_MEMBERS.items()}
VOWELS = frozenset(CLASSES["vowel"])
ARPABET = frozenset(phone for phones in CLASSES.values() for phone in phones)

_CLASS_OF = {phone: name for name, phones in CLASSES.items() for phone in phones}
_RANK = {phone: rank for rank, phone in enumerate(_CLASS_OF)}
_NOISE = re.compile(r"\+.+\+")


def phone_class(phone: str) -> str:
    """Return a key of `CLASSES`, or "other" for a phone of another set."""
    return "silence" if is_silence(phone) else _CLASS_OF.get(phone, "other")


@lru_cache(maxsize=1 << 16)
def is_silence(label: str) -> bool:
    """Whether a label, in any case or Kaldi position, stands for a pause or a noise."""
    label = POSITION.sub("", label).lower()
    return label in CLASSES["silence"] or _NOISE.fullmatch(label) is not None


def is_vowel(phone: str) -> bool:
    """Whether a phone is an ARPAbet or TIMIT vowel."""
    return phone in VOWELS


def phonetic_order(phone: str) -> tuple[int, str]:
    """A sort key that groups phones by class. Those of other sets come last, by name."""
    return _RANK.get(phone, len(_RANK)), phone
