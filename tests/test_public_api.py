import mien

DOCUMENTED_NAMES = {
    "Analyzer",
    "FeatureExtractor",
    "InputError",
    "MienError",
    "Segment",
    "Stream",
    "Timeline",
    "analyze",
    "evaluate",
    "features",
    "load_model",
    "load_timeline",
    "reproduce",
    "summarize",
    "train",
}


def test_lazy_exports_resolve_to_the_documented_names():
    assert {getattr(mien, name).__name__ for name in mien.__all__} == DOCUMENTED_NAMES
