"""The model file: a zip archive of `model.json` and NumPy arrays. Loading one executes no code."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import InputError, LimitExceededError, UsageError
from mien.feature_sets.feature_key import FeatureKey
from mien.feature_sets.registry import get_column_names, get_feature_set_for_key
from mien.models.graph import Node
from mien.models.modalities import MODALITIES
from mien.models.model import Head, Model
from mien.models.operators import OPERATORS
from mien.models.rating_head import DIMENSIONS, RatingHead
from mien.models.stored_names import PARAMETER_NAMES, STORED_NAMES
from mien.storage.files import StrPath, write_atomically

FORMAT_VERSION = 2
"""Format 2 adds the rating head. A model without one is written in format 1."""
BUILT_IN_MODELS = {
    "default": "the most accurate: six layers of whisper-small for the voice, and a face mesh",
    "fast": "for bulk and live use: four layers of whisper-base, distilled from default, and a face mesh",
    "classic": "the three papers' voice features; needs no download",
}
"""The description of each built-in model, by name."""
# The weights that every model file without a `weights_digests` entry was trained on.
_IMPLICIT_WEIGHTS_DIGESTS = {
    "encoder": "5bf12b6d16a58061",
    "encoder-tuned": "a23efccb696633d2",
    "encoder-portable": "a23efccb696633d2",
}
_MAX_UNCOMPRESSED_BYTES = 1 << 31
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_CONTENT_ERRORS = (LookupError, ValueError, TypeError, AttributeError, MemoryError)
_UPGRADE_ADVICE = "upgrade mien to open it"


def get_built_in_model_path(name: str) -> Path:
    """Return the file of the built-in model `name`."""
    return Path(__file__).with_name(f"{name}.mien")


def load_model(model: StrPath | Model = "default") -> Model:
    """Load a built-in model or a model file.

    Parameters
    ----------
    model : str, path-like or Model
        `default`, `classic`, or a file that `mien train` wrote. A `Model` is returned unchanged.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is missing or damaged, or needs another version of mien or of a feature set.
    """
    if isinstance(model, Model):
        return model
    if model in BUILT_IN_MODELS:
        return _load_built_in_model(str(model))
    try:
        with zipfile.ZipFile(model) as archive:
            return _read_archive(archive, str(model))
    except FileNotFoundError as error:
        built_in_names = ", ".join(BUILT_IN_MODELS)
        raise InputError(model, f"no such model file; the built-in models are {built_in_names}") from error
    except (IsADirectoryError, PermissionError) as error:
        raise InputError.from_os_error(model, error) from error
    except _ARCHIVE_ERRORS + _CONTENT_ERRORS as error:
        raise InputError(model, "not a mien model file, or a damaged one") from error


def save_model(model: Model, path: StrPath) -> None:
    """Write `model` to the file `path` atomically. The same model always gives the same bytes."""
    arrays = [model.fingerprints]
    index_by_array_id: dict[int, int] = {}  # an array that two nodes share is stored once

    def register_array(array: np.ndarray) -> int:
        if id(array) not in index_by_array_id:
            index_by_array_id[id(array)] = len(arrays)
            arrays.append(array)
        return index_by_array_id[id(array)]

    def serialize_node(node: Node) -> dict[str, Any]:
        if node.kind != "features" and node.kind not in OPERATORS:
            raise UsageError(f"a model file holds no code, so it cannot store the operator '{node.kind}'")
        inputs = [serialize_node(child) for child in node.inputs]
        array_indices = {name: register_array(array) for name, array in node.arrays.items()}
        return {
            "kind": node.kind,
            "inputs": inputs,
            "arrays": _rename_keys(array_indices, STORED_NAMES),
            "settings": _rename_keys(node.settings, STORED_NAMES),
        }

    rating_head = model.rating_head
    heads = {} if model.emotion_model else model.heads
    graphs = [head.graph for head in (*heads.values(), rating_head) if head is not None]
    feature_sets = {key: get_feature_set_for_key(key) for graph in graphs for key in graph.feature_keys}
    metadata = {
        "format": "mien-model",
        "version": 1 if rating_head is None else FORMAT_VERSION,
        "recipe": model.recipe,
        "detector": model.detector,
        "fusion": dict(model.fusion),
        "credits": model.credits,
        "features": {key: feature_set.version for key, feature_set in feature_sets.items()},
        "weights_digests": {key: feature_set.weights_digest for key, feature_set in feature_sets.items()},
        "heads": {
            modality: {
                "labels": head.labels,
                "layout": head.layout,
                "graph": serialize_node(head.graph),
                "with_baseline": None,  # unused, but format 1 requires the key
            }
            for modality, head in heads.items()
        },
    }
    if rating_head is not None:
        metadata["emotion_model"] = model.emotion_model
        metadata["rating_head"] = {
            "targets": rating_head.targets,
            "scales": dict(rating_head.scales),
            "graph": serialize_node(rating_head.graph),
        }
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(metadata, indent=1))
        for index, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{index}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


@cache
def _load_built_in_model(name: str) -> Model:
    return replace(load_model(get_built_in_model_path(name)), name=name)


def _rename_keys[Value](parameters: Mapping[str, Value], new_names: Mapping[str, str]) -> dict[str, Value]:
    return {new_names.get(name, name): value for name, value in parameters.items()}


def _read_archive(archive: zipfile.ZipFile, name: str) -> Model:
    if sum(member.file_size for member in archive.infolist()) > _MAX_UNCOMPRESSED_BYTES:
        raise LimitExceededError(name, "its uncompressed size exceeds the limit of 2 GB for a model")
    metadata = json.loads(archive.read("model.json"))
    if metadata["format"] != "mien-model":
        raise ValueError(f"format must be 'mien-model', got {metadata['format']!r}")
    if metadata["version"] > FORMAT_VERSION:
        raise InputError(name, f"has the newer model format {metadata['version']}; {_UPGRADE_ADVICE}")
    weights_digests = metadata.get("weights_digests", _IMPLICIT_WEIGHTS_DIGESTS)
    for key, version in metadata["features"].items():
        _validate_feature_version(name, key, version, weights_digests.get(key))

    @cache
    def read_array(index: int) -> np.ndarray:
        return np.load(io.BytesIO(archive.read(f"{index}.npy")), allow_pickle=False)

    def parse_node(entry: dict[str, Any]) -> Node:
        if entry["kind"] != "features" and entry["kind"] not in OPERATORS:
            raise InputError(name, f"uses the unknown operator '{entry['kind']}'; {_UPGRADE_ADVICE}")
        arrays = {parameter: read_array(index) for parameter, index in entry["arrays"].items()}
        return Node(
            entry["kind"],
            tuple(map(parse_node, entry["inputs"])),
            _rename_keys(arrays, PARAMETER_NAMES),
            _rename_keys(entry["settings"], PARAMETER_NAMES),
        )

    heads = {
        modality: Head(
            tuple(head["labels"]),
            parse_node(head["graph"]),
            head["layout"],
        )
        for modality, head in metadata["heads"].items()
    }
    fusion = metadata["fusion"]
    if emotion_model := metadata.get("emotion_model"):
        if emotion_model not in BUILT_IN_MODELS:
            raise InputError(name, f"uses the unknown built-in model '{emotion_model}'; {_UPGRADE_ADVICE}")
        built_in_model = _load_built_in_model(emotion_model)
        heads, fusion = dict(built_in_model.heads), built_in_model.fusion
    rating_head = None
    if entry := metadata.get("rating_head"):
        scales = {target: (float(low), float(high)) for target, (low, high) in entry["scales"].items()}
        rating_head = RatingHead(tuple(entry["targets"]), parse_node(entry["graph"]), scales)
        _validate_rating_head(rating_head)
    if not heads or not heads.keys() <= set(MODALITIES):
        raise ValueError(f"heads must be a non-empty subset of {MODALITIES}, got {list(heads)}")
    for head in heads.values():
        _validate_graph(head.graph, len(head.labels))
    return Model(
        name,
        recipe=metadata["recipe"],
        heads=heads,
        detector=metadata["detector"],
        fusion=fusion,
        credits=tuple(metadata["credits"]),
        fingerprints=read_array(0),
        rating_head=rating_head,
        emotion_model=emotion_model,
    )


def _validate_feature_version(model_name: str, key: str, version: int, weights_digest: str | None) -> None:
    """Raise `InputError` unless the installed feature set of `key` computes what the model was trained on."""
    try:
        installed = get_feature_set_for_key(key)
    except UsageError as error:
        raise InputError(model_name, f"uses the features '{key}'; {_UPGRADE_ADVICE}") from error
    if version != installed.version:
        advice = _UPGRADE_ADVICE if version > installed.version else "train it again"
        cause = f"was trained on version {version} of the features '{key}', not {installed.version}"
        raise InputError(model_name, f"{cause}; {advice}")
    if weights_digest not in (None, installed.weights_digest):
        cause = f"was trained on '{key}' with the weights {weights_digest}, not {installed.weights_digest}"
        raise InputError(model_name, f"{cause}; train it again")


def _validate_graph(graph: Node, output_count: int) -> None:
    """Run `graph` on zeros, so that incompatible shapes fail on loading and not during analysis."""
    with np.errstate(all="ignore"):
        outputs = graph.run({key: _build_zero_batch(key) for key in graph.feature_keys})
    if outputs.shape != (1, output_count):
        raise ValueError(f"a head's output must have shape {(1, output_count)}, got {outputs.shape}")


def _validate_rating_head(head: RatingHead) -> None:
    """Raise `ValueError` unless the graph and the scales of `head` match its targets."""
    _validate_graph(head.graph, len(head.targets))
    for target, (low, high) in head.scales.items():
        if (
            target not in head.targets
            or target.casefold() not in DIMENSIONS
            or not -np.inf < low < high < np.inf
        ):
            raise ValueError(f"a scale must be a finite range of a target, got {target!r}: {low}, {high}")


def _build_zero_batch(key: str) -> np.ndarray:
    batch = np.zeros((1, len(get_column_names(key))))
    return batch[None] if FeatureKey.parse(key).is_frame_level else batch
