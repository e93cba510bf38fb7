"""The chain core against enumeration of all paths and numerical gradients."""

from functools import partial
from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, logsumexp

from skseq._chain import (
    Chain,
    Masks,
    Targets,
    crf_loss,
    forward_backward,
    memm_loss,
    nbest,
    normalize_locally,
    pad,
    segment_probabilities,
    viterbi,
)
from skseq._utils import offsets_of

DIRECTIONS = "both", "forward", "backward"

SHAPES = [(1, 3), (2, 7), (3, 1), (3, 5), (5, 4), (16, 2), (17, 3), (35, 2)]


def random_problem(seed, n_states, length, scale=2.0):
    """Scores with a third of all moves forbidden; staying in state 0 is always legal."""
    rng = np.random.default_rng(seed)
    arrays = []
    for shape in [(n_states, n_states), (n_states,), (n_states,), (length, n_states)]:
        scores = rng.normal(scale=scale, size=shape).astype(np.float32).astype(float)
        forbidden = rng.random(shape) < 1 / 3
        forbidden[..., 0] = False
        arrays.append(np.where(forbidden, -np.inf, scores))
    return arrays


def enumerate_paths(transitions, start, end, emissions):
    length, n_states = emissions.shape
    paths = np.array(list(product(range(n_states), repeat=length)))
    scores = start[paths[:, 0]] + end[paths[:, -1]]
    scores += emissions[np.arange(length), paths].sum(axis=1)
    scores += transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, scores


def enumerate_locally(transitions, start, end, emissions, direction):
    paths, _ = enumerate_paths(transitions, start, end, emissions)

    def read(transitions, start, end, emissions, paths):
        emissions = np.vstack([emissions[:-1], emissions[-1] + end])
        scores = log_softmax(start + emissions[0])[paths[:, 0]]
        for t in range(1, len(emissions)):
            with np.errstate(invalid="ignore"):  # a state that leads nowhere
                steps = log_softmax(transitions + emissions[t], axis=1)
            scores += np.where(np.isnan(steps), -np.inf, steps)[
                paths[:, t - 1], paths[:, t]
            ]
        return scores

    forward = read(transitions, start, end, emissions, paths)
    backward = read(transitions.T, end, start, emissions[::-1], paths[:, ::-1])
    scores = {
        "forward": forward,
        "backward": backward,
        "both": (forward + backward) / 2,
    }
    return paths, scores[direction]


@pytest.mark.parametrize("scale", [0.1, 3, 15, 60, 1000])
@pytest.mark.parametrize(("n_states", "length"), SHAPES)
def test_inference_matches_enumeration(n_states, length, scale):
    tolerance = 2e-6 * max(scale, 3)
    for seed in range(20):
        *fixed, emissions = random_problem(seed, n_states, length, scale)
        paths, scores = enumerate_paths(*fixed, emissions)
        probabilities = np.exp(scores - logsumexp(scores))
        chain, padded, offsets = Chain(*fixed), pad(emissions), np.array([0, length])

        best = viterbi(chain, padded, offsets)
        assert best.tolist() == paths[scores.argmax()].tolist()

        found = forward_backward(chain, padded, offsets, np.ones(1), best)
        assert found.log_z[0] == pytest.approx(logsumexp(scores), abs=tolerance)
        marginals, pairs = np.zeros_like(emissions), np.zeros((n_states, n_states))
        np.add.at(marginals, (np.arange(length), paths), probabilities[:, None])
        np.add.at(pairs, (paths[:, :-1], paths[:, 1:]), probabilities[:, None])
        assert_allclose(found.marginals[:, :n_states], marginals, atol=tolerance)
        assert_allclose(found.pairs[:, :n_states], pairs, atol=tolerance)

        for a, b in [(0, length), (length // 2, length), (0, 1)]:
            expected = probabilities[(paths[:, a:b] == best[a:b]).all(axis=1)].sum()
            segment = segment_probabilities(found, best, np.array([a]), np.array([b]))
            assert segment[0] == pytest.approx(expected, abs=tolerance)

        ranked = np.sort(scores[scores > -np.inf])[::-1]
        for n in (1, 4, 300):
            top, (gaps,) = nbest(chain, padded, np.array([0, length]), n)
            top, gaps = top[gaps < np.inf], gaps[gaps < np.inf]
            assert len(set(map(tuple, top))) == min(n, len(ranked))
            own = scores[np.ravel_multi_index(top.T, [n_states] * length)]
            assert_allclose(own, ranked[:n], atol=tolerance)
            assert_allclose(gaps, ranked[0] - ranked[:n], atol=2 * tolerance)


def test_a_winning_path_that_underflows_at_both_ends_is_found():
    stay = np.where(np.eye(2), 0, -np.inf)
    emissions = np.zeros((32, 2))
    emissions[:, 1] = [-100, *[10] * 30, -100]
    found = forward_backward(
        Chain(stay, *np.zeros((2, 2))), pad(emissions), np.array([0, 32])
    )
    assert found.log_z[0] == pytest.approx(100)
    assert_allclose(found.marginals[:, 1], 1)


def test_a_huge_score_does_not_wash_out_its_neighbours():
    chain = Chain(np.zeros((2, 2)), *np.zeros((2, 2)))
    emissions = pad(np.array([[0, 1], [1e15, 0], [0, 1]]))
    offsets = np.array([0, 3])
    assert viterbi(chain, emissions, offsets).tolist() == [1, 0, 1]
    marginals = forward_backward(chain, emissions, offsets).marginals
    assert_allclose(
        marginals[:, 1], [np.e / (1 + np.e), 0, np.e / (1 + np.e)], atol=1e-6
    )


def test_sentences_in_a_batch_are_independent():
    *fixed, emissions = random_problem(0, 5, 12)
    emissions[5] = -np.inf
    chain, padded, offsets = (
        Chain(*fixed),
        pad(emissions),
        offsets_of([0, 4, 0, 3, 5, 0]),
    )
    path, together = (
        viterbi(chain, padded, offsets),
        forward_backward(chain, padded, offsets),
    )
    assert (path[4:7] == -1).all()
    assert together.log_z[[0, 2, 3, 5]].tolist() == [0, 0, -np.inf, 0]
    assert np.isfinite(nbest(chain, padded, offsets, 3)[1][[0, 3]]).sum(
        axis=1
    ).tolist() == [1, 0]
    for a, b in pairwise(offsets):
        alone = chain, padded[a:b], np.array([0, b - a])
        assert (viterbi(*alone) == path[a:b]).all()
        assert (forward_backward(*alone).marginals == together.marginals[a:b]).all()


def test_a_long_sentence_keeps_its_precision():
    rng = np.random.default_rng(0)
    emissions = rng.normal(scale=3, size=(100_000, 4)).astype(np.float32)
    chain = Chain(np.full((4, 4), 0.3), *np.zeros((2, 4)))  # tokens are independent
    offsets = np.array([0, len(emissions)])
    found = forward_backward(chain, pad(emissions), offsets)
    assert_allclose(
        found.marginals[:, :4], np.exp(log_softmax(emissions, axis=1)), atol=1e-6
    )
    expected = logsumexp(emissions.astype(float), axis=1).sum() + 0.3 * 99_999
    assert found.log_z[0] == pytest.approx(expected, rel=1e-7)
    assert (viterbi(chain, pad(emissions), offsets) == emissions.argmax(axis=1)).all()


@pytest.mark.parametrize("scale", [2, 80])
@pytest.mark.parametrize(("n_states", "length"), SHAPES)
@pytest.mark.parametrize("direction", DIRECTIONS)
def test_local_normalisation_gives_products_of_softmaxes(
    direction, n_states, length, scale
):
    *fixed, emissions = random_problem(1, n_states, length, scale)
    local = normalize_locally(
        Chain(*fixed), pad(emissions), np.array([0, length]), direction
    )
    _, scores = enumerate_paths(*fixed, local[:, :n_states].astype(float))
    assert_allclose(
        scores, enumerate_locally(*fixed, emissions, direction)[1], atol=1e-5 * scale
    )


@pytest.mark.parametrize("rows", [[0, 0, 0, 0], [0, 3, 4, 0], [4, 4, 4, 4]])
@pytest.mark.parametrize("direction", [None, *DIRECTIONS])
def test_losses_and_gradients(direction, rows):
    transitions, start, end, emissions = problem = random_problem(5, 3, 4)
    admitted = np.vstack([np.eye(3), [1, 1, 0], [1, 1, 1]]) > 0

    def minus_log(paths, scores):
        return -2.5 * logsumexp(scores[admitted[rows, paths].all(axis=1)])

    def reference():
        if direction is None:
            paths, scores = enumerate_paths(*problem)
            return minus_log(paths, scores - logsumexp(scores))
        ways = ["forward", "backward"] if direction == "both" else [direction]
        return np.mean([minus_log(*enumerate_locally(*problem, way)) for way in ways])

    masks = pad(np.where(admitted, 0, -np.inf))
    targets = Targets(np.array([0, 4]), np.int32(rows), masks, np.array([2.5]))
    loss = crf_loss if direction is None else partial(memm_loss, direction=direction)
    value, *gradients = loss(Chain(transitions, start, end), pad(emissions), targets)
    assert value == pytest.approx(reference(), abs=1e-5)
    for scores, gradient in zip([emissions, transitions], gradients, strict=True):
        for index in np.ndindex(scores.shape):
            scores[index] += 1e-6
            above = reference()
            scores[index] -= 1e-6
            assert gradient[index] == pytest.approx(
                (above - reference()) / 1e-6, abs=2e-5
            )


def many_states(seed, n_states=300):
    """Most transitions score a term for their first state; a few are far off, or forbidden."""
    rng = np.random.default_rng(seed)
    start, end = np.where(rng.random((2, n_states)) < 0.8, 0, -np.inf)
    transitions = (rng.normal(size=n_states) + end)[:, None] + start
    cells = tuple(rng.integers(n_states, size=(2, 200)))
    transitions[cells] = rng.choice([-np.inf, -20, -2, 3, 6], 200)
    # The likeliest state forbids, so that subtracting its share from a total would leave noise.
    hub = np.flatnonzero(start + end == 0)[0]
    transitions[hub, hub + 1 :] = transitions[hub, hub] = -np.inf
    emissions = rng.normal(scale=3, size=(23, n_states))
    emissions[::4, hub] = 25
    return [a.astype(np.float32) for a in (transitions, start, end, emissions)]


@pytest.mark.parametrize("peak", [0, 70])
def test_many_states_match_dense_recurrences(peak):
    transitions, start, end, emissions = many_states(0)
    # A peak for a state that cannot follow itself underflows, and needs log space.
    emissions[[2, 3, 9, 10], emissions[0].argmax()] += peak
    chain, offsets = Chain(transitions, start, end), offsets_of([6, 1, 0, 9, 2, 5])
    assert chain.forward.background is not None
    assert (chain.transitions[:, :300] == transitions).all()
    assert (chain.reversed.transitions[:, :300] == transitions.T).all()
    path = viterbi(chain, pad(emissions), offsets)
    found = forward_backward(chain, pad(emissions), offsets, path=path)
    paths, gaps = nbest(chain, pad(emissions), offsets, 50)

    for s in np.flatnonzero(np.diff(offsets)):
        rows = slice(*offsets[s : s + 2])
        scores = emissions[rows].astype(float)
        alpha, beta, top = [start + scores[0]], [end], (start + scores[0])[None]
        for here, mirrored in zip(scores[1:], scores[:0:-1], strict=True):
            alpha.append(logsumexp(alpha[-1][:, None] + transitions, axis=0) + here)
            beta.insert(0, logsumexp(transitions + mirrored + beta[0], axis=1))
            arrivals = (top[:, :, None] + transitions).reshape(-1, 300)
            top = np.partition(arrivals, -3, axis=0)[-3:] + here
        log_z, ranked = logsumexp(alpha[-1] + end), np.sort(top + end, axis=None)[::-1]
        assert found.log_z[s] == pytest.approx(log_z, abs=1e-4)
        expected = np.exp(np.add(alpha, beta) - log_z)
        assert_allclose(found.marginals[rows, :300], expected, atol=1e-5)

        own = paths[:, rows]
        totals = scores[np.arange(len(scores)), own].sum(axis=1)
        totals += transitions[own[:, :-1], own[:, 1:]].sum(axis=1)
        assert (own[0] == path[rows]).all()
        assert_allclose(totals[:3], ranked[:3], atol=1e-4)
        assert_allclose(gaps[s], ranked[0] - totals, atol=1e-4)
        bounds = offsets[s : s + 1], offsets[s + 1 : s + 2]
        best = segment_probabilities(found, path, *bounds)[0]
        assert best == pytest.approx(np.exp(ranked[0] - log_z), rel=1e-4)


@pytest.mark.parametrize("partial_labels", [False, True])
@pytest.mark.parametrize("loss", [crf_loss, partial(memm_loss, direction="both")])
def test_learning_few_transitions_gives_their_part_of_the_gradient(
    loss, partial_labels
):
    transitions, start, end, emissions = many_states(1)
    chain, offsets = Chain(transitions, start, end), offsets_of([6, 1, 0, 9, 2, 5])
    rng = np.random.default_rng(0)
    rows = viterbi(chain, pad(rng.normal(size=emissions.shape)), offsets)
    emissions[[9, 10], emissions[0].argmax()] += 70  # one sentence needs log space
    chosen = rng.random(transitions.shape) < 0.001
    chosen[rows[:12], rows[1:13]] = True
    cells = np.nonzero(chosen & (transitions > -np.inf))
    added = rng.normal(size=len(cells[0])).astype(np.float32)
    few = chain.learning(*cells).plus_learned(added)
    assert few.forward.background is not None
    transitions[cells] += added

    if partial_labels:
        rows[::3] = 301
    masks = Masks(np.zeros(300, int), 1)
    targets = Targets(offsets, rows, masks, rng.random(6))
    value, gradient, pairs = loss(
        Chain(transitions, start, end), pad(emissions), targets
    )
    found = loss(few, pad(emissions), targets)
    assert found[0] == pytest.approx(value, rel=1e-5)
    assert_allclose(found[1], gradient, atol=1e-5)
    assert_allclose(found[2], pairs[cells], atol=1e-5)


def test_a_sentence_that_needs_log_space_leaves_its_neighbours_counts_alone():
    chain = Chain(np.where(np.eye(2), 0, -np.inf), *np.zeros((2, 2)))
    emissions = np.random.default_rng(0).normal(size=(17, 2))
    emissions[4:9, 1] = [-100, 60, 60, 60, -100]
    offsets, weights = offsets_of([4, 5, 2, 3, 3]), np.arange(1.0, 6)
    pairs = forward_backward(chain, pad(emissions), offsets, weights).pairs
    stays = np.exp(log_softmax(np.add.reduceat(emissions, offsets[:-1]), axis=1))
    expected = np.diag(weights * (np.diff(offsets) - 1) @ stays)
    assert_allclose(pairs[:, :2], expected, atol=1e-4)
