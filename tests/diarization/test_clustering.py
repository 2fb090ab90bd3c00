import numpy as np
import pytest

from mien.diarization import clustering
from mien.diarization.clustering import Chunks, cluster_speakers


def generate_chunks(labels, *, distance=1.0, arousals=None, local_indices=None):
    """Return noisy chunks around one centroid per label; the centroids have the cosine `distance`."""
    generator = np.random.default_rng(0)
    centroids = np.sqrt(distance) * np.eye(64) + np.sqrt(1 - distance) * np.eye(64)[-1]
    embeddings = centroids[labels] + generator.normal(0, 0.08, (len(labels), 64))
    return Chunks(
        embeddings=embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True),
        arousals=generator.normal(0, 0.3, len(labels)) if arousals is None else arousals,
        durations=generator.uniform(0.8, 1.6, len(labels)),
        local_indices=np.arange(len(labels)) if local_indices is None else np.array(local_indices),
    )


def assert_same_partition(actual, expected):
    assert len(set(zip(actual, expected, strict=True))) == len(set(actual)) == len(set(expected))


@pytest.mark.parametrize("speaker_count", [1, 2, 6])
@pytest.mark.parametrize("chunk_count", [60, 600])
def test_separated_speakers_are_recovered_without_a_count(speaker_count, chunk_count):
    labels = np.random.default_rng(1).permutation(chunk_count) % speaker_count
    assert_same_partition(cluster_speakers(generate_chunks(labels)), labels)


def test_speaker_with_one_percent_of_the_speech_is_kept():
    labels = np.array([1] * 8 + [0] * 800)
    assert_same_partition(cluster_speakers(generate_chunks(labels)), labels)


def test_brief_outlier_is_not_a_speaker():
    chunks = generate_chunks([0] * 30 + [1])
    chunks.durations[-1] = 0.5
    assert len(set(cluster_speakers(chunks))) == 1


@pytest.mark.parametrize("first_chunk_count", [20, 800])
@pytest.mark.parametrize(("arousal_difference", "expected_count"), [(0, 2), (3, 1)])
def test_distance_that_arousal_explains_is_one_speaker(first_chunk_count, arousal_difference, expected_count):
    labels = np.array([0] * first_chunk_count + [1] * 20)
    chunks = generate_chunks(labels, distance=0.6, arousals=arousal_difference * labels)
    assert len(set(cluster_speakers(chunks))) == expected_count


def test_two_speakers_with_one_local_index_are_separated():
    labels = np.arange(40) % 2
    assert_same_partition(cluster_speakers(generate_chunks(labels, local_indices=[0] * 40)), labels)


def test_very_short_chunk_follows_its_local_speaker():
    chunks = generate_chunks([0] * 10 + [1] * 10 + [0], local_indices=[0] * 10 + [1] * 11)
    chunks.durations[-1] = 0.05
    assert_same_partition(cluster_speakers(chunks), [0] * 10 + [1] * 11)


@pytest.mark.parametrize("speaker_count", [1, 2, 4, 40])
def test_given_count_overrides_the_threshold(speaker_count):
    assert len(set(cluster_speakers(generate_chunks([0, 1, 2] * 20), speaker_count))) == speaker_count


def test_count_above_the_chunk_count_gives_one_label_each():
    assert len(set(cluster_speakers(generate_chunks([0, 1]), 5))) == 2


def test_cluster_count_and_iteration_count_do_not_grow_with_the_input(monkeypatch):
    cluster_counts = []
    compute_centroids = clustering._compute_centroids

    def record_cluster_count(chunks, labels):
        cluster_counts.append(len(set(labels)))
        return compute_centroids(chunks, labels)

    monkeypatch.setattr(clustering, "_compute_centroids", record_cluster_count)
    cluster_speakers(generate_chunks([0, 1] * 300))
    assert max(cluster_counts) <= 32
    assert len(cluster_counts) <= 128
