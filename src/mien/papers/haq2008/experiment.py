"""Haq, Jackson and Edge 2008: the audio experiment, and the audiovisual one if the corpus has faces."""

from mien.corpus.entries import Corpus
from mien.datasets.execution import ExecutionOptions
from mien.datasets.feature_cache import may_have_modality
from mien.datasets.loader import load_dataset
from mien.evaluation.reporting.report import Report
from mien.papers.haq2008.audio import run_audio_experiment
from mien.papers.haq2008.audiovisual import add_audiovisual_results


def run_experiment(corpus: Corpus, seed: int, execution: ExecutionOptions) -> Report:
    """Load the paper's features, and run the experiments that the modalities of `corpus` allow."""
    feature_keys = {"voice": ["haq"]}
    if any(may_have_modality(entry, "face") for entry in corpus.entries):
        feature_keys["face"] = ["markers"]
    loaded = load_dataset([corpus], feature_keys, execution, keep_silence=True)
    report = run_audio_experiment(
        corpus, loaded.dataset.select_features(("haq",)).select_modality("voice"), seed, execution
    )
    report.audit = [*loaded.findings, *report.audit]
    if "markers" in loaded.dataset.features:
        add_audiovisual_results(
            report, loaded.dataset.select_modality("voice").select_modality("face"), seed, execution
        )
    return report
