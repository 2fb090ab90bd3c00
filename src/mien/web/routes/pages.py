"""The web page, and the API reference, which is rendered on the server so that it works offline."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from fastapi.templating import Jinja2Templates

from mien.web.schemas.requests import StreamQuery

STATIC_DIRECTORY = Path(__file__).parents[1] / "static"

router = APIRouter(include_in_schema=False)
_templates = Jinja2Templates(Path(__file__).parents[1] / "templates")


@router.get("/")
async def render_index_page(request: Request) -> Response:
    """Render the web page."""
    return _templates.TemplateResponse(request, "page.html")


@router.get("/docs")
async def render_api_reference(request: Request) -> Response:
    """Render the OpenAPI document as HTML."""
    context = {"api": request.app.openapi(), "stream": StreamQuery.model_json_schema(), "kind": _format_type}
    return _templates.TemplateResponse(request, "docs.html", context)


@router.get("/favicon.ico")
async def get_favicon() -> Response:
    """Return the page's icon."""
    return FileResponse(STATIC_DIRECTORY / "icon.svg")


def _format_type(schema: dict[str, Any]) -> str:
    """Describe the type of a JSON schema, such as "list of string"."""
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"anyOf": alternatives}:
            return " or ".join(
                _format_type(option) for option in alternatives if option.get("type") != "null"
            )
        case {"enum": members}:
            return " or ".join(members)
        case {"format": "binary"}:
            return "file"
        case {"items": item_schema}:
            return f"list of {_format_type(item_schema)}"
        case {"additionalProperties": dict(value_schema)}:
            return f"map to {_format_type(value_schema)}"
    return schema["type"]
