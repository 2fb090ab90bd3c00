"""The report that `mien.evaluate` and `mien.reproduce` return."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from mien.corpus.entries import Finding
from mien.evaluation.reporting.elements import Plot, Table
from mien.evaluation.reporting.text import format_text_report
from mien.storage.files import StrPath, write_atomically


@dataclass
class Report:
    """Results that can be printed, converted to JSON, saved as HTML or displayed in a notebook.

    Attributes
    ----------
    title : str
        The heading.
    notes : list of str
        Paragraphs that describe the data, the protocol and the caveats.
    tables : list of Table
        The first table holds the main results.
    plots : list of Plot
        Included in the HTML output only.
    results : dict
        Machine-readable metrics. Accuracies are fractions from 0 to 1.
    audit : sequence of Finding
        The findings of the corpus audit.
    """

    title: str
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)
    audit: Sequence[Finding] = ()

    def to_dict(self) -> dict[str, Any]:
        """Convert the report to the object that `--json` prints.

        Returns
        -------
        dict
            The entries of `results`, plus `title`, `audit`, `notes` and `tables`.
        """
        tables = [
            {"title": table.title, "columns": list(table.columns), "rows": [list(row) for row in table.rows]}
            for table in self.tables
        ]
        audit = [asdict(finding) for finding in self.audit]
        return {"title": self.title, **self.results, "audit": audit, "notes": self.notes, "tables": tables}

    def save(self, path: StrPath) -> None:
        """Write the report as a self-contained HTML file.

        Parameters
        ----------
        path : path
            The output file, which is replaced atomically.
        """
        with write_atomically(path) as temporary_path:
            document = self._render_html(is_fragment=False)
            temporary_path.write_text(document, encoding="utf-8", errors="backslashreplace")

    def _repr_html_(self) -> str:
        """Render the report for a notebook."""
        return self._render_html(is_fragment=True)

    def _render_html(self, *, is_fragment: bool) -> str:
        """Render the report as an HTML fragment or document."""
        # Deferred, because importing Matplotlib is slow.
        from mien.evaluation.reporting.html import render_html_report

        return render_html_report(
            self.title, self.notes, self.tables, self.plots, self.audit, is_fragment=is_fragment
        )

    def __str__(self) -> str:
        return format_text_report(self.title, self.notes, self.tables)
