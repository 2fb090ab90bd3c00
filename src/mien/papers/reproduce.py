"""`mien.reproduce` and the registry of experiments."""

from collections.abc import Callable, Mapping

from mien.corpus.entries import Corpus
from mien.corpus.reader import read_corpus
from mien.datasets.execution import ExecutionOptions, FindingCallback
from mien.errors import UsageError
from mien.evaluation.reporting.report import Report
from mien.papers import cheng, meudt2014
from mien.papers.haq2008 import experiment as haq2008
from mien.runtime.parallel import ProgressCallback
from mien.storage.files import StrPath, validate_output_path
from mien.training.train import filter_by_emotions, validate_seed

type Experiment = Callable[[Corpus, int, ExecutionOptions], Report]
"""Takes a corpus, a random seed and the execution options."""

EXPERIMENTS: Mapping[str, Experiment] = {
    "meudt2014": meudt2014.run_experiment,
    "haq2008": haq2008.run_experiment,
    "cheng": cheng.run_experiment,
}


def reproduce(
    paper: str,
    corpus: StrPath,
    *,
    report: StrPath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
    notify: FindingCallback | None = None,
) -> Report:
    """Run a paper's experiment with its own protocol and with a speaker-independent one.

    Parameters
    ----------
    paper : {"meudt2014", "haq2008", "cheng"}
        The experiment. The name is case-insensitive.
    corpus : path
        A manifest, a directory per emotion, or a download of a known corpus.
    report : path, optional
        An HTML file to write.
    seed : int, default 0
        The random seed of the folds and the fits.
    jobs : int, optional
        The number of parallel jobs. By default, one per CPU core.
    scheduler : str, optional
        The address of a Dask scheduler for feature extraction.
    progress : callable, optional
        Called with the completed and total counts of files, then of folds.
    notify : callable, optional
        Called with each finding of the corpus audit.

    Returns
    -------
    Report
        The reproduced results next to the published ones.

    Raises
    ------
    UsageError
        If an argument is invalid.
    InputError
        If the corpus cannot be read, or is too small for the paper's protocol.
    """
    paper_name = paper.strip().lower()
    if paper_name not in EXPERIMENTS:
        raise UsageError(f"unknown paper '{paper}'; choose from {', '.join(EXPERIMENTS)}")
    validate_seed(seed)
    (parsed_corpus,) = filter_by_emotions([read_corpus(corpus)], None)
    if report is not None:
        validate_output_path(report, parsed_corpus.paths)
    paper_report = EXPERIMENTS[paper_name](
        parsed_corpus, seed, ExecutionOptions(jobs, scheduler, progress, notify)
    )
    paper_report.results = {
        "paper": paper_name,
        "corpus": parsed_corpus.name,
        "seed": seed,
        **paper_report.results,
    }
    if report is not None:
        paper_report.save(report)
    return paper_report
