"""Opening a job's sources of scores for words."""

from rescorer.formats.boosts import read_boosts
from rescorer.formats.lm import arpa
from rescorer.pipeline.overrides import Files
from rescorer.rescoring.boost_scores import BoostScores
from rescorer.rescoring.language import NEURAL, LanguageSource, TextScores
from rescorer.rescoring.model import Model
lazy from rescorer.formats.lm.neural import open_neural_model
lazy from rescorer.rescoring.neural_scores import NeuralScores


def language_sources(model: Model, files: Files) -> list[LanguageSource]:
    """The neural model comes last, since it prunes. One that tuning has dropped is not loaded."""
    sources: list[LanguageSource] = []
    if model.ngram is not None:
        sources.append(TextScores(arpa.parse(model.ngram.encode())))
    if files.boost is not None:
        sources.append(BoostScores(read_boosts(files.boost)))
    if files.neural_lm is not None and model.weights.values.get(NEURAL) != 0:
        sources.append(NeuralScores(open_neural_model(files.neural_lm)))
    return sources
