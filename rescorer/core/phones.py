"""Phone labels: one spelling for every toolkit's, and the phonetic classes of English."""

import re
from functools import lru_cache

SILENCE_LABEL = "sil"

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

_CLASS_OF = {phone: name for name, phones in CLASSES.items() for phone in phones}
_RANK = {phone: rank for rank, phone in enumerate(_CLASS_OF)}
_NOISE = re.compile(r"\+.+\+")
_TRIPHONE = re.compile(r"(?:.+?-)??(?P<centre>ax-h|[^-+]+)(?:\+.+)?")  # ax-h is one TIMIT phone.
_POSITION_AND_STRESS = re.compile(r"(?:(?<=.)_[beis]|(?<=[^\W\d])[012]){1,8}$")


@lru_cache(maxsize=1 << 16)
def base_phone(label: str) -> str:
    """Fold case, and drop triphone context, Kaldi's word position and the stress digit.

    >>> [base_phone(label) for label in ("AH0", "k-ae+t", "EY1_B", "SIL", "ax-h", "+NSN+")]
    ['ah', 'ae', 'ey', 'sil', 'ax-h', '+nsn+']
    """
    phone = label.lower()
    if triphone := _TRIPHONE.fullmatch(phone):
        phone = triphone["centre"]
    return _POSITION_AND_STRESS.sub("", phone)


def phone_class(phone: str) -> str:
    """Return a key of `CLASSES`, or "other" for a phone of another set."""
    phone = base_phone(phone)
    return "silence" if _NOISE.fullmatch(phone) else _CLASS_OF.get(phone, "other")


@lru_cache(maxsize=1 << 16)
def is_silence(phone: str) -> bool:
    """Whether a label stands for a pause or a noise, and not for speech."""
    return phone_class(phone) == "silence"


def is_vowel(phone: str) -> bool:
    """Whether a label is an ARPAbet or TIMIT vowel."""
    return base_phone(phone) in VOWELS


def phonetic_order(phone: str) -> tuple[int, str]:
    """A sort key that groups phones by class. Those of other sets come last, by name."""
    return _RANK.get(base_phone(phone), len(_RANK)), phone
