"""TIMIT's conventions: Lee and Hon's folding of its 61 labels, and the core test set."""

from rescorer.core.phones import SILENCE_LABEL

_SILENCES = "h# pau epi bcl dcl gcl pcl tcl kcl"
_CORE_TEST = """
    mdab0 mwbt0 felc0 mtas1 mwew0 fpas0 mjmp0 mlnt0 fpkt0 mlll0 mtls0 fjlm0
    mbpm0 mklt0 fnlp0 mcmj0 mjdh0 fmgd0 mgrt0 mnjm0 fdhc0 mjln0 mpam0 fmld0
"""

CORE_TEST_SPEAKERS = frozenset(_CORE_TEST.split())
GLOTTAL_STOP = "q"
FOLDED = {
    "ax-h": "ax",
    "axr": "er",
    "em": "m",
    "eng": "ng",
    "hv": "hh",
    "nx": "n",
    "ux": "uw",
    **dict.fromkeys(_SILENCES.split(), SILENCE_LABEL),
}
"""To the 48 classes, whose four silences (sil, cl, vcl, epi) are one: 44 phones and silence."""
SCORED_AS = {"ao": "aa", "ax": "ah", "el": "l", "en": "n", "ix": "ih", "zh": "sh"}
"""On to the 39 classes by which errors are counted."""
