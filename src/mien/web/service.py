"""The state that all requests share: models, limits and thread pools."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien.analysis.analyzer import analyze
from mien.errors import UsageError
from mien.feature_sets.clip import Clip
from mien.feature_sets.registry import extract_features
from mien.media.audio import SAMPLE_RATE
from mien.models.model import Model
from mien.models.serialization import BUILT_IN_MODELS, get_built_in_model_path, load_model
from mien.runtime.parallel import ContextThreadPoolExecutor, resolve_job_count
from mien.web.limits import ConcurrencyLimiter, Limits


class Service:
    """The state that all requests share.

    Parameters
    ----------
    models : sequence of str
        Names or paths of the models to load in addition to the built-in ones. The first is the default.
    limits : Limits
        Resource limits.
    jobs : int, optional
        Number of CPU cores to use. By default, all.
    """

    def __init__(self, models: Sequence[str], limits: Limits, jobs: int | None = None) -> None:
        self.models: dict[str, Model] = {}
        built_in_names = [name for name in BUILT_IN_MODELS if get_built_in_model_path(name).exists()]
        for source in dict.fromkeys([*models, *built_in_names]):
            if (name := Path(source).name) in self.models:
                raise UsageError(f"two models are named {name}; rename one")
            self.models[name] = replace(load_model(source), name=name)
        self.limits = limits
        self.jobs = resolve_job_count(jobs)
        self.request_limiter = ConcurrencyLimiter(limits.queue, "requests")
        self.stream_limiter = ConcurrencyLimiter(limits.streams, "streams")
        # More threads than cores, so that a few long recordings do not block short requests.
        self.request_executor = ContextThreadPoolExecutor(2 * self.jobs)
        self.stream_executor = ContextThreadPoolExecutor(2 * self.jobs)

    def get_model(self, name: str | None) -> Model:
        """Return the loaded model called `name`, or the default model for None."""
        if name is None:
            return next(iter(self.models.values()))
        if name not in self.models:  # not echoed, because a client may have sent a path
            raise UsageError(f"unknown model; choose from {', '.join(self.models)}")
        return self.models[name]

    def get_request_job_count(self) -> int:
        """Return the number of cores for one request. Concurrent requests divide the cores among them."""
        return max(1, self.jobs // max(1, self.request_limiter.active_count))

    def warm_up(self) -> None:
        """Download and load the default model's voice networks, so that the first request is not slower."""
        model = self.get_model(None)
        if "voice" in model.heads:
            noise = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype(np.float32)
            analyze(noise, SAMPLE_RATE, model=model, jobs=1)
            extract_features(Clip("", noise, is_trimmed=True), model.heads["voice"].graph.feature_keys)
