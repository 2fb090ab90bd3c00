"""Each package imports only from lower layers, and no modules import each other in a cycle."""

import ast
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

SOURCE_DIRECTORY = Path(__file__).parents[1] / "src"

# From the lowest layer to the highest.
LAYERS = [
    "errors",
    "emotions",
    "runtime",
    "storage",
    "assets",
    "media",
    "timeline",
    "formats",
    "dsp",
    "voice",
    "vad",
    "encoders",
    "augmentation",
    "face",
    "diarization",
    "feature_sets",
    "extraction",
    "models",
    "analysis",
    "batch",
    "corpus",
    "datasets",
    "learn",
    "training",
    "evaluation",
    "papers",
    "neural",
    "review",
    "web",
    "cli",
    "__main__",
]


def get_layer(module):
    return module.split(".")[1]


def is_allowed_exception(importer, imported):
    """`Timeline.save` and `Timeline.to_frame` import `formats` when they are called."""
    return importer == "mien.timeline.timeline" and get_layer(imported) == "formats"


def iter_imported_names(source):
    """Yield every dotted name that `source` imports, inside functions and for type checking too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"relative import at line {node.lineno}"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def build_import_graph():
    """Map each module below the root package to the set of such modules that it imports."""
    paths = {}
    for path in SOURCE_DIRECTORY.glob("mien/**/*.py"):
        module = ".".join(path.relative_to(SOURCE_DIRECTORY).with_suffix("").parts)
        paths[module.removesuffix(".__init__")] = path
    del paths["mien"]
    graph = {}
    for importer, path in paths.items():
        names = iter_imported_names(path.read_bytes())
        modules = {name if name in paths else name.rpartition(".")[0] for name in names} & paths.keys()
        graph[importer] = {module for module in modules if not is_allowed_exception(importer, module)}
    return graph


def test_imports_inside_functions_are_detected():
    source = "import a.b\ndef load():\n    from c.d import e"
    assert set(iter_imported_names(source)) == {"a.b", "c.d.e"}


def test_every_package_has_a_layer():
    assert {get_layer(module) for module in build_import_graph()} <= set(LAYERS)


def test_no_package_imports_from_a_higher_layer():
    violations = [
        f"{importer} imports {imported}"
        for importer, imported_modules in build_import_graph().items()
        for imported in imported_modules
        if LAYERS.index(get_layer(imported)) > LAYERS.index(get_layer(importer))
    ]
    assert not violations, "\n".join(sorted(violations))


def test_import_graph_has_no_cycle():
    try:
        TopologicalSorter(build_import_graph()).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))
