"""Streaming writers for feature tables. No writer holds the whole table in memory."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, BinaryIO

import numpy as np

from mien.extraction.results import TEXT_COLUMNS, ExtractionResult
from mien.extraction.selection import FeatureSelection
from mien.formats import selection as format_selection
from mien.runtime.parallel import ordered_map
from mien.storage.files import StrPath
from mien.storage.text import escape_formula

if TYPE_CHECKING:
    import pyarrow

TABLE_FORMATS = ("csv", "tsv", "parquet", "npz", "arff")
_VALUES_PER_CHUNK = 1 << 18
_VALUES_PER_ROW_GROUP = 1 << 22
_COPY_BUFFER_BYTES = 1 << 22
_ARFF_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def choose_table_format(output_path: StrPath | None, requested_format: str | None) -> str:
    """Return `requested_format`, else the format of the extension of `output_path`, else `csv`."""
    return format_selection.choose_format(output_path, requested_format, TABLE_FORMATS, default="csv")


def write_features(
    file: BinaryIO,
    table_format: str,
    selection: FeatureSelection,
    results: Iterable[ExtractionResult],
    *,
    jobs: int | None = None,
) -> None:
    """Write extraction results as one table.

    Parameters
    ----------
    file : binary file object
        Destination, open for writing.
    table_format : {"csv", "tsv", "parquet", "npz", "arff"}
        Output format.
    selection : FeatureSelection
        The selection that produced `results`. It determines the columns.
    results : iterable of ExtractionResult
        The rows. They are consumed incrementally.
    jobs : int, optional
        Number of workers that format frame-level rows as text. The default is one per CPU core.
    """
    if table_format == "parquet":
        _write_parquet(file, selection, results)
    elif table_format == "npz":
        _write_npz(file, selection, results)
    else:
        _write_text(file, table_format, selection, results, jobs)


def _write_text(
    file: BinaryIO,
    table_format: str,
    selection: FeatureSelection,
    results: Iterable[ExtractionResult],
    jobs: int | None,
) -> None:
    """Write CSV, TSV or ARFF."""
    columns = (*selection.index_columns, *selection.columns)
    delimiter = "\t" if table_format == "tsv" else ","
    if table_format == "arff":
        attributes = "".join(
            f"@attribute {name} {'string' if name in TEXT_COLUMNS else 'numeric'}\n" for name in columns
        )
        header = f"@relation mien\n\n{attributes}\n@data\n"
        format_rows = partial(_format_rows, delimiter=delimiter, quote_text=_quote_arff_text, nan_text="?")
    else:
        header = delimiter.join(columns) + "\n"
        format_rows = partial(_format_rows, delimiter=delimiter, quote_text=_quote_csv_text, nan_text="")
    file.write(header.encode())
    # Formatting frame-level rows takes longer than computing them, so it also runs in parallel.
    chunks = _iter_chunks(results, _VALUES_PER_CHUNK)
    for encoded_rows in ordered_map(format_rows, chunks, jobs=jobs if selection.frames else 1):
        file.write(encoded_rows)
        file.flush()


def _iter_chunks(results: Iterable[ExtractionResult], max_values: int) -> Iterator[ExtractionResult]:
    """Split each result into chunks of whole rows with at most `max_values` values."""
    for result in results:
        yield from result.iter_chunks(max_values)


@lru_cache
def _quote_csv_text(text: str) -> str:
    text = escape_formula(text)
    return '"' + text.replace('"', '""') + '"' if set(text) & set('",;\t\r\n') else text


@lru_cache
def _quote_arff_text(text: str) -> str:
    return "'" + text.translate(_ARFF_ESCAPES) + "'"


def _build_arrow_array(values: np.ndarray) -> pyarrow.Array:
    """Wrap the flattened `values` without importing pandas, which `pyarrow.array` does."""
    import pyarrow

    flattened = np.ascontiguousarray(values).ravel()
    return pyarrow.Array.from_buffers(
        pyarrow.from_numpy_dtype(flattened.dtype), len(flattened), [None, pyarrow.py_buffer(flattened)]
    )


def _format_rows(
    chunk: ExtractionResult, *, delimiter: str, quote_text: Callable[[str], str], nan_text: str
) -> bytes:
    """Format rows as UTF-8 lines. Arrow gives the shortest round-trip text 10 times faster than Python."""
    import pyarrow
    from pyarrow import compute

    row_count, column_count = chunk.values.shape
    row_offsets = _build_arrow_array(np.arange(row_count + 1, dtype=np.int32) * np.int32(column_count))
    cells = pyarrow.ListArray.from_arrays(row_offsets, _build_arrow_array(chunk.values).cast("string"))
    delimiter_offsets = _build_arrow_array(np.arange(2, dtype=np.int32)).buffers()[1]
    delimiters = pyarrow.StringArray.from_buffers(1, delimiter_offsets, pyarrow.py_buffer(delimiter.encode()))
    lines = compute.binary_join(cells, delimiters[0]).to_pylist()
    if np.isnan(chunk.values).any():
        lines = [line.replace("nan", nan_text) for line in lines]
    index_cells = [
        [nan_text if text is None else quote_text(text) for text in column]
        if name in TEXT_COLUMNS
        else map(str, column.tolist())
        for name, column in chunk.index_columns.items()
    ]
    return "".join(f"{delimiter.join(row)}\n" for row in zip(*index_cells, lines, strict=True)).encode()


def _write_parquet(file: BinaryIO, selection: FeatureSelection, results: Iterable[ExtractionResult]) -> None:
    import pyarrow
    from pyarrow import parquet

    fields = [(name, "string" if name in TEXT_COLUMNS else "float64") for name in selection.index_columns]
    schema = pyarrow.schema(fields + [(name, "float32") for name in selection.columns])

    def build_row_group(chunks: Sequence[ExtractionResult]) -> pyarrow.Table:
        indices = [chunk.index_columns for chunk in chunks]
        arrays = []
        for name in selection.index_columns:
            column = np.concatenate([index[name] for index in indices])
            is_text = name in TEXT_COLUMNS
            arrays.append(pyarrow.array(column.tolist(), "string") if is_text else _build_arrow_array(column))
        feature_columns = np.ascontiguousarray(np.concatenate([chunk.values for chunk in chunks]).T)
        return pyarrow.Table.from_arrays([*arrays, *map(_build_arrow_array, feature_columns)], schema=schema)

    with parquet.ParquetWriter(
        file, schema, use_dictionary=list(TEXT_COLUMNS), write_statistics=list(selection.index_columns)
    ) as writer:
        pending_chunks, pending_value_count = [], 0
        for chunk in _iter_chunks(results, _VALUES_PER_ROW_GROUP):
            pending_chunks.append(chunk)
            pending_value_count += chunk.values.size
            # A full chunk has whole rows, so it can be slightly smaller than the row group size.
            if pending_value_count >= 0.99 * _VALUES_PER_ROW_GROUP:
                writer.write_table(build_row_group(pending_chunks))
                pending_chunks, pending_value_count = [], 0
        if pending_chunks:
            writer.write_table(build_row_group(pending_chunks))


def _write_npz(file: BinaryIO, selection: FeatureSelection, results: Iterable[ExtractionResult]) -> None:
    """Write an NPZ archive. Values are spooled to disk first, because an NPY header contains the shape."""
    index_parts: dict[str, list[np.ndarray]] = {name: [] for name in selection.index_columns}
    # Spool next to the output, because the system's temporary directory may be in RAM.
    output_name = getattr(file, "name", None)
    is_regular_file = isinstance(output_name, str) and Path(output_name).is_file()
    spool_directory = Path(file.name).parent if is_regular_file else None
    with tempfile.TemporaryFile(dir=spool_directory) as spool, zipfile.ZipFile(file, "w") as archive:
        for chunk in _iter_chunks(results, _VALUES_PER_CHUNK):
            spool.write(chunk.values.astype("<f4", copy=False).data)
            for name, column in chunk.index_columns.items():
                index_parts[name].append(column)
        open_member = partial(archive.open, mode="w", force_zip64=True)
        with open_member("columns.npy") as member:
            np.save(member, np.array(selection.columns))
        for name, parts in index_parts.items():
            with open_member(f"{name}.npy") as member:
                if name in TEXT_COLUMNS:
                    _write_npy_strings(member, parts)
                else:
                    np.save(member, np.concatenate([np.zeros(0), *parts]))
        with open_member("values.npy") as member:
            shape = (sum(map(len, index_parts["file"])), len(selection.columns))
            np.lib.format.write_array_header_1_0(
                member, {"descr": "<f4", "fortran_order": False, "shape": shape}
            )
            spool.seek(0)
            shutil.copyfileobj(spool, member, _COPY_BUFFER_BYTES)


def _write_npy_strings(file: IO[bytes], parts: Sequence[np.ndarray]) -> None:
    """Write object arrays of strings as one fixed-width NPY array, in which None is the empty string."""
    width = max((len(text) for part in parts for text in set(part) if text), default=1)
    header = {"descr": f"<U{width}", "fortran_order": False, "shape": (sum(map(len, parts)),)}
    np.lib.format.write_array_header_1_0(file, header)
    for part in parts:
        file.write(np.array([text or "" for text in part], f"<U{width}").tobytes())
