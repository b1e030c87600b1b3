import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.core.arrays import byte_matrix
from corpus_platform.dedup.minhash import Banding, similarity, sketch
from corpus_platform.text.units import split_units


def sketches(*texts, shingle=1):
    return byte_matrix(sketch(split_units(pa.array(texts, pa.string())), shingle))


@pytest.mark.parametrize("size", [20, 200, 4000])
@pytest.mark.parametrize("jaccard", [0.2, 0.55, 0.8])
def test_estimates_are_unbiased_and_as_tight_as_256_permutations(size, jaccard):
    errors = []
    for seed in range(60):
        words = [f"w{seed}x{n}" for n in range(size)]
        shared = round(size * jaccard)
        first, second = sketches(
            *(" ".join(words[:shared] + words[shared + k :: 2]) for k in (0, 1))
        )
        errors.append(similarity((first == second).sum()) - jaccard)
    assert abs(np.mean(errors)) < 0.012
    assert np.std(errors) < 1.25 * (jaccard * (1 - jaccard) / 256) ** 0.5


@given(st.lists(st.sampled_from("abcdefg中文"), min_size=1), st.integers(1, 400), st.integers())
def test_a_sketch_depends_on_the_set_of_shingles_alone(words, repeats, seed):
    repeated = random.Random(seed).sample(words * repeats, len(words) * repeats)
    first, second = sketches(" ".join(sorted(set(words))), " ".join(repeated))
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize("threshold", [0.4, 0.5, 0.7, 0.9, 1])
def test_bands_follow_from_the_threshold(threshold):
    banding = Banding.for_threshold(threshold)
    assert banding.bands * banding.rows <= 256
    assert banding.recall(threshold) >= 0.95
    assert banding.recall(threshold / 4) < 0.15


def test_recall_of_the_commonly_advised_bands_is_poor():
    assert Banding(bands=8, rows=16).recall(0.8) == pytest.approx(0.2, abs=0.01)


@given(st.integers(1, 40), st.integers(0, 255), st.integers(0, 7))
def test_a_changed_bin_changes_the_key_of_its_band_alone(rows, bin_, bit):
    values = np.random.default_rng(rows).integers(0, 256, (1, 256), np.uint8).repeat(70, axis=0)
    values[-1, bin_] ^= 1 << bit
    banding = Banding(256 // rows, rows)
    keys = banding.keys(values)
    assert (keys[:, 0] != keys[:, -1]).tolist() == [n == bin_ // rows for n in range(len(keys))]
    assert banding.keys(values, slice(2, 5)).tolist() == keys[2:5].tolist()
