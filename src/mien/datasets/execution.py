"""Options for parallel execution and reporting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mien.corpus.entries import Finding
from mien.runtime.parallel import ProgressCallback

type FindingCallback = Callable[[Finding], None]


@dataclass(frozen=True)
class ExecutionOptions:
    """Where work runs, and the callbacks that report on it.

    Attributes
    ----------
    jobs : int or None
        Number of threads. None uses every core.
    scheduler : str or None
        Address of a Dask scheduler for feature extraction.
    progress : callable or None
        Called with the completed and the total number of tasks.
    notify : callable or None
        Called with each finding of the audit, before any fitting.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: ProgressCallback | None = None
    notify: FindingCallback | None = None

    def report_findings(self, findings: Sequence[Finding]) -> None:
        """Pass each of `findings` to the `notify` callback, if there is one."""
        if self.notify is not None:
            for finding in findings:
                self.notify(finding)
