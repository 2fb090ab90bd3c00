"""GET /v1/models and GET /health."""

from dataclasses import asdict

from fastapi import APIRouter, Request

import mien
from mien.feature_sets.registry import SET_NAMES
from mien.formats.registry import OUTPUT_FORMATS
from mien.web.schemas import responses
from mien.web.service import Service

router = APIRouter()


@router.get("/v1/models", operation_id="models", name="models", summary="List the models, formats and limits")
async def list_models(request: Request) -> responses.Models:
    """Lists the built-in models and those given with `mien serve --model`."""
    service: Service = request.app.state.service
    return responses.Models(
        models=[
            responses.Model(
                name=name,
                recipe=model.recipe,
                emotions=list(model.labels),
                sources=list(model.heads),
                takes_baseline="voice" in model.heads and "neutral" in model.heads["voice"].labels,
                credits=list(model.credits),
            )
            for name, model in service.models.items()
        ],
        formats=list(OUTPUT_FORMATS),
        feature_sets=list(SET_NAMES),
        limits=asdict(service.limits),
    )


@router.get("/health", operation_id="health", name="health", summary="Check that the server is running")
async def get_health(request: Request) -> responses.Health:
    """Requires no token and bypasses the queue."""
    service: Service = request.app.state.service
    return responses.Health(
        version=mien.__version__,
        requests=service.request_limiter.active_count,
        streams=service.stream_limiter.active_count,
    )
