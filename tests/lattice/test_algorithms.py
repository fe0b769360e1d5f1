"""Each search against enumerating all paths of random lattices."""

from dataclasses import replace

import numpy as np
import pytest

from rescorer.core.errors import RescoreError
from rescorer.lattice import consensus as mbr
from rescorer.lattice.graph import Lattice, connect
from rescorer.lattice.nbest import nbest
from rescorer.lattice.oracle import closest_path, oracle
from rescorer.lattice.parts import parts
from rescorer.lattice.paths import best_path, posteriors, prune, regrets
from tests.lattice.builders import (
    SEEDS,
    all_paths,
    distance,
    probabilities,
    random_draft,
    random_lattice,
    score,
    spoken,
)


@pytest.fixture(params=SEEDS)
def lattice(request):
    return random_lattice(request.param)


def sausage(slots):
    """A lattice from slots of {word: probability}, each a second long."""
    arcs = [(index, word, p) for index, slot in enumerate(slots) for word, p in slot.items()]
    source, words, shares = map(np.array, zip(*arcs, strict=True))
    vocabulary, word = np.unique(words, return_inverse=True)
    times, scores = np.arange(len(slots) + 1.0), {"acoustic": np.log(shares)}
    return Lattice(
        "u", times, source, source + 1, word, word * 0, tuple(vocabulary.tolist()), scores
    )


def arcs_of(lattice):
    return set(lattice.scores["acoustic"].tolist())


@pytest.mark.parametrize("seed", SEEDS)
def test_connect_keeps_every_path_and_nothing_else(seed):
    draft, start, end = random_draft(seed)
    lattice = connect(draft, start, end)

    def described(graph, paths):
        return sorted((score(graph, p), spoken(graph, p), graph.ends[p].tolist()) for p in paths)

    paths = all_paths(lattice)
    assert described(lattice, paths) == described(draft, all_paths(draft, start, end))
    assert {arc for path in paths for arc in path} == set(range(lattice.n_arcs))
    assert (lattice.source < lattice.target).all() and (np.diff(lattice.target) >= 0).all()
    assert connect(lattice) is lattice


def test_arrays_that_do_not_fit_are_refused_before_any_loop():
    lattice = random_lattice(0)
    with pytest.raises(ValueError, match="a value for each"):
        best_path(lattice, np.zeros(lattice.n_arcs + 1))
    with pytest.raises(ValueError, match="not among"):
        connect(replace(lattice, target=lattice.target + 1))
    with pytest.raises(RescoreError, match="not finite"):
        posteriors(lattice, np.full(lattice.n_arcs, np.nan))
    with pytest.raises(RescoreError, match="no path"):
        lattice.select(np.zeros(lattice.n_arcs, bool))


def test_best_path(lattice):
    assert best_path(lattice).tolist() == max(all_paths(lattice), key=lambda p: score(lattice, p))


@pytest.mark.parametrize("scale", [None, 0.3])
def test_posteriors(lattice, scale):
    paths, expected = all_paths(lattice), np.zeros(lattice.n_arcs)
    for path, probability in zip(paths, probabilities(lattice, paths, scale or 2.0), strict=True):
        expected[path] += probability
    np.testing.assert_allclose(posteriors(lattice, scale=scale), expected, rtol=1e-9)


def test_beam_keeps_exactly_the_arcs_of_good_paths(lattice):
    paths = all_paths(lattice)
    floor = max(score(lattice, path) for path in paths) - 6
    arcs = [arc for path in paths if score(lattice, path) >= floor for arc in path]
    assert arcs_of(prune(lattice, beam=6)) == set(lattice.scores["acoustic"][arcs].tolist())


def test_posterior_pruning_keeps_paths_of_likely_arcs(lattice):
    likely = posteriors(lattice) >= 0.2
    likely[best_path(lattice)] = True
    arcs = [arc for path in all_paths(lattice) if likely[path].all() for arc in path]
    assert arcs_of(prune(lattice, posterior=0.2)) == set(lattice.scores["acoustic"][arcs].tolist())


def test_density_bounds_the_size_and_keeps_the_best_path(lattice):
    pruned, best = prune(lattice, density=15), best_path(lattice)
    assert pruned.n_arcs <= max(15 * lattice.times[-1], len(best))
    assert score(pruned, best_path(pruned)) == pytest.approx(score(lattice, best))


def test_nbest(lattice):
    best = {}
    for path in sorted(all_paths(lattice), key=lambda path: -score(lattice, path)):
        best.setdefault(spoken(lattice, path), path)
    for n in (1, 5, 10_000):
        assert [path.tolist() for path in nbest(lattice, n)] == list(best.values())[:n]


def test_nbest_does_not_drown_in_homophones():
    lattice = sausage([{"o": 0.5, "oh": 0.5}] * 200)
    paths = nbest(lattice, 20)
    assert len({spoken(lattice, path) for path in paths}) == 20
    assert paths[0].tolist() == best_path(lattice).tolist()


@pytest.mark.parametrize("reference", ["", "a", "b x a c", "A d d b c a b"])
def test_oracle(lattice, reference):
    (closest, errors), words = oracle(lattice, reference.split()), reference.lower().split()
    paths = all_paths(lattice)
    assert errors == min(distance(spoken(lattice, path), words) for path in paths)
    assert closest.tolist() in paths
    assert distance(spoken(lattice, closest), words) == errors


@pytest.mark.parametrize("reference", ["", "a", "b x a c"])
def test_of_the_closest_paths_the_oracle_takes_the_best(lattice, reference):
    def rank(path):
        return distance(spoken(lattice, path), reference.split()), -score(lattice, path)

    found = closest_path(lattice, reference.split(), str, lattice.arc_scores())
    assert rank(found.path) == pytest.approx(min(map(rank, all_paths(lattice))))
    assert found.errors == rank(found.path)[0]


@pytest.mark.parametrize("margin", [0.1, 1])
def test_parts_own_each_arc_once_and_keep_its_regret(lattice, margin):
    lattice = replace(lattice, times=np.arange(lattice.n_nodes) // 1.5)
    scores, owned = lattice.arc_scores(), []
    for part in parts(lattice, scores, 1, margin):
        assert connect(part.lattice) is part.lattice
        assert regrets(part.lattice, part.scores) == pytest.approx(regrets(lattice)[part.arcs])
        is_whole = (
            part.lattice.ends - part.lattice.starts == (lattice.ends - lattice.starts)[part.arcs]
        )
        assert part.is_cut.tolist() == (~is_whole).tolist()
        assert not (part.is_cut & part.is_own).any()
        owned += part.arcs[part.is_own].tolist()
    assert sorted(owned) == list(range(lattice.n_arcs))


def test_consensus_bounds_its_risk_and_never_raises_the_bound(lattice):
    paths, network = all_paths(lattice), mbr.confusion_network(lattice)
    words = [word.text for word in network.words()]
    risk = probabilities(lattice, paths, 2.0) @ [distance(spoken(lattice, p), words) for p in paths]
    assert risk <= network.expected_errors + 0.01
    assert np.bincount(network.slot, network.mass, 1).max() <= 1 + 1e-9
    placed = np.bincount(network.arc, network.mass, lattice.n_arcs)
    assert (placed <= posteriors(lattice) + 1e-3).all()


def test_consensus_may_be_no_path_of_the_lattice():
    paths = {("a", "b"): 0.4, ("c", "d"): 0.3, ("e", "d"): 0.3}
    vocabulary, word = np.unique(np.transpose(list(paths)), return_inverse=True)
    scores = {"acoustic": np.log([*paths.values(), 1, 1, 1])}
    ends = [0, 0, 0, 1, 2, 3], [1, 2, 3, 4, 4, 4]
    lattice = Lattice("u", [0, 1, 1, 1, 2], *ends, word.ravel(), [0] * 6, tuple(vocabulary), scores)
    found = [(w.text, w.start, w.end, round(w.confidence, 6)) for w in mbr.consensus(lattice)]
    assert found == [("a", 0, 1, 0.4), ("d", 1, 2, 0.6)]
    np.testing.assert_allclose(mbr.confidences(lattice, best_path(lattice)), [0.4, 0.4])


def test_a_long_confusion_network_comes_back_as_it_was():
    slots = [{f"w{index}": 0.7, f"x{index}": 0.3} for index in range(60)]
    network = mbr.confusion_network(sausage(slots))
    found = [{word.text: word.confidence for word in slot} for slot in network.slots() if slot]
    assert found == [pytest.approx({f"w{index}": 0.7, f"x{index}": 0.3}) for index in range(60)]


def test_markers_alone_have_an_empty_consensus():
    lattice = sausage([{"<sil>": 1.0}])
    assert mbr.consensus(lattice) == []
    assert mbr.confidences(lattice, best_path(lattice)).shape == (0,)
