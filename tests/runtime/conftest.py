from toy_corpus import cold_home, shared_home, toy  # noqa: F401
