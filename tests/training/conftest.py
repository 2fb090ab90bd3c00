from synthetic_corpus import empty_cache_directory, shared_cache_directory, synthetic_manifest  # noqa: F401
