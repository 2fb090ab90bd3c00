"""Mapping of labels, and detection of numeric ratings in a label column."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mien.corpus.entries import Corpus, build_findings
from mien.errors import InputError

_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
_INTEGER = re.compile(r"[-+\u2212]?\d+([.,]0+)?")
_MAX_CLASS_CODE_COUNT = 12


def parse_number(text: str) -> float | None:
    """Parse a finite number with a decimal point or comma; return None for any other text."""
    normalized = unicodedata.normalize("NFKC", text).strip().lower()
    if not _NUMBER.fullmatch(normalized):
        return None
    number = float(normalized.replace("\u2212", "-").replace(",", "."))
    return number if math.isfinite(number) else None


def map_labels(corpora: Sequence[Corpus], replacements: Mapping[str, str]) -> list[Corpus]:
    """Replace labels, and exclude those whose replacement is empty. Unused replacements are a finding."""
    labels = {entry.label for corpus in corpora for entry in corpus.entries}
    kept_labels = [label for label in labels if replacements.get(label) != ""]
    unused_labels = [label for label in replacements if label not in labels]
    findings = build_findings("absent", "--label names {} that no clip has", unused_labels, "label")
    mapped_corpora = []
    for corpus in corpora:
        kept = corpus.filter_labels(kept_labels, "which --label excludes")
        if not kept.entries:
            raise InputError(corpus.name, "has no clip with a label that --label keeps")
        entries = [replace(entry, label=replacements.get(entry.label, entry.label)) for entry in kept.entries]
        mapped_corpora.append(replace(kept, entries=entries, findings=[*kept.findings, *findings]))
        findings = []
    return mapped_corpora


def validate_categorical_labels(corpus: Corpus) -> None:
    """Raise `InputError` if most labels are numbers, unless they are a few integers that can code classes."""
    labels = sorted({entry.label for entry in corpus.entries})
    numbers = [label for label in labels if _NUMBER.fullmatch(label)]
    are_class_codes = len(numbers) <= _MAX_CLASS_CODE_COUNT and all(map(_INTEGER.fullmatch, numbers))
    if 2 * len(numbers) > len(labels) and not are_class_codes:
        raise InputError(
            corpus.name,
            f"the label column holds numeric ratings ({len(numbers)} values, such as {numbers[-1]}); "
            f"labels must be category names, or at most {_MAX_CLASS_CODE_COUNT} integer codes; "
            "for regression, name the column with --target",
        )
