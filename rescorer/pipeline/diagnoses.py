"""Looking up a system's errors in the lattices that its words came from."""

from functools import partial

from rescorer.core.dictionary import DictionarySource
from rescorer.core.errors import RescoreError
from rescorer.core.phone_sets import PhoneSet
from rescorer.core.phones import is_silence
from rescorer.evaluation.causes import Cause, Diagnosis, diagnose
from rescorer.evaluation.scoring import Score
from rescorer.formats.files import PathLike
from rescorer.formats.lattice_files import LatticeFiles, find_lattices
from rescorer.formats.lattices import Conventions, entries
from rescorer.report.summary import some


def diagnose_errors(
    score: Score, source: LatticeFiles, words: PathLike | None, dictionary: DictionarySource | None
) -> tuple[dict[int, list[Diagnosis]], list[str]]:
    """Return diagnoses by the place of their utterance, and remarks on those that have none.

    Without a dictionary, the labels are phones.
    """
    places, errors = {name: k for k, name in enumerate(score.names)}, score.alignment.errors
    found: dict[int, list[Diagnosis]] = {}
    faults, is_any_paired, files = [], False, find_lattices(source)
    as_phone = partial(_as_phone, PhoneSet(score.alignment.labels))
    for name, path in files.items():
        for lattice, _, _ in entries(name, path, Conventions(words, require_lm=False)):
            try:
                if isinstance(lattice, RescoreError):
                    raise lattice
                is_any_paired |= (place := places.get(lattice.name)) is not None
                if place is not None and errors[place]:
                    output = dictionary(lattice.vocabulary).output if dictionary else as_phone
                    lattice = lattice.with_outputs(output)
                    columns = score.alignment.columns(place)
                    found[place] = list(diagnose(lattice, columns, score.rules))
            except RescoreError as fault:
                faults.append(fault.within(path))
    if not is_any_paired:
        problem = f"has no lattice of the utterances, such as {score.names[0]}; give theirs"
        raise faults[0] if faults else RescoreError(problem, next(iter(files.values())))
    remarks = []
    if lacking := [name for name, k in places.items() if errors[k] and k not in found]:
        reason = f" {faults[0]}" if faults else ""
        remarks.append(f"Utterances with errors but no lattice: {some(lacking)}.{reason}")
    if apart := [score.names[k] for k, own in found.items() if any(map(_lacks_margins, own))]:
        remarks.append(
            f"Hypotheses that are no path of their lattice have no scores: {some(apart)}."
        )
    return found, remarks


def _as_phone(phones: PhoneSet, label: str) -> str | None:
    return "" if is_silence(label) else phones.find_unit(label)


def _lacks_margins(diagnosis: Diagnosis) -> bool:
    return diagnosis.cause is Cause.OUTSCORED and not diagnosis.margins
