import random

import pytest

from sight.store.nearest import MAX_SIGNS, shortlist, sign_scores, signs_of


def plain_score(query, vector):
    return sum(abs(one) for one, other in zip(query[:MAX_SIGNS], vector) if (one > 0) == (other > 0))


@pytest.mark.parametrize("size", [1, 5, 6, 7, 100, 384, 1536])
def test_scores_are_those_of_the_plain_sum(size):
    chance = random.Random(size)
    query, *vectors = ([chance.gauss(0, 1) for _ in range(size)] for _ in range(60))
    vectors.append(query)
    signs = "".join(map(signs_of, vectors)).encode()
    scores = sign_scores(query, signs)
    unit = scores[-1] / plain_score(query, query)
    rounding = len(signs_of(query))
    assert list(scores) == pytest.approx([plain_score(query, one) * unit for one in vectors], abs=rounding)
    assert scores[shortlist(query, signs, 1)[0]] == scores[-1]
