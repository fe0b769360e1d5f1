"""Lists of words and phrases to favour: one a line, with an optional weight."""

import re

from rescorer.core.errors import RescoreError
from rescorer.formats.files import PathLike
from rescorer.formats.listings import numbered_lines

MAX_WEIGHT = 100

_WEIGHT = re.compile(r"""(?<=\S)(?:\s*[:;,]\s*|\s+)"?([-+]?(?:\d+[.,]?\d*|\.\d+))"?$""")


def read_boosts(path: PathLike) -> dict[tuple[str, ...], float]:
    """Return each entry's words and weight, which is 1 by default.

    Recognizers spell numbers out, so a last field that is a number is the weight.
    """
    boosts = {}
    for number, line in numbered_lines(path):
        line, weight = line.rstrip(",;\t "), 1.0
        if found := _WEIGHT.search(line):
            line, weight = line[: found.start()], float(found[1].replace(",", "."))
        if abs(weight) > MAX_WEIGHT:
            problem = f"the weight {weight:g} is past the limit of {MAX_WEIGHT}; if it is a word"
            raise RescoreError(f"{problem}, put a weight after it", path, number)
        if words := tuple(line.strip('"').split()):
            boosts[words] = weight
    if not boosts:
        raise RescoreError("lists no words; write a word or a phrase on each line", path)
    return boosts
