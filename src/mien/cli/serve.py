"""The command `mien serve`."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.console import print_message
from mien.cli.options import JobsOption
from mien.errors import UsageError


def run_serve(
    directory_path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIRECTORY]", help="Recordings to analyse and list on the page.", show_default=False
        ),
    ] = None,
    database_path: Annotated[
        Path | None,
        typer.Option(
            "--database", metavar="FILE", help="SQLite file for the page's timelines and corrections."
        ),
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 selects a free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Address to bind. A non-loopback address needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(metavar="TEXT", envvar="MIEN_TOKEN", help="A secret that clients must send.")
    ] = None,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host", metavar="NAME", help="An additional Host name to accept. Needs a token."
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", metavar="NAME|FILE", help="A model to serve. Repeatable; the first is the default."
        ),
    ] = None,
    max_upload_megabytes: Annotated[
        float, typer.Option("--max-upload", metavar="MB", min=0.001, help="Maximum request size.")
    ] = 1000,
    max_hours: Annotated[
        float, typer.Option(metavar="H", min=0, max=24, help="Maximum duration of a recording or stream.")
    ] = 4,
    max_queue: Annotated[int, typer.Option(metavar="N", min=1, help="Maximum concurrent requests.")] = 32,
    max_streams: Annotated[int, typer.Option(metavar="N", min=0, help="Maximum open streams.")] = 64,
    jobs: JobsOption = None,
) -> None:
    """Serve the web page, the HTTP API and the WebSocket stream."""
    import secrets
    import socket

    from mien.review.directory import RecordingDirectory
    from mien.review.store import get_default_database_path
    from mien.web.app import create_app
    from mien.web.limits import Limits
    from mien.web.security import is_loopback
    from mien.web.server import Server, create_listener
    from mien.web.service import Service
    from mien.web.workspace import Workspace

    token = (token or "").strip()
    host_names = [host, *(allowed_hosts or ())]
    if not token and not all(map(is_loopback, host_names)):
        raise UsageError("a non-loopback --host or --allow-host needs a token: set MIEN_TOKEN or --token")
    if not (token.isascii() and token.isprintable()):
        raise UsageError("the token must be printable ASCII, because it is sent in an HTTP header")
    if not is_loopback(host):
        host_names.append(socket.gethostname())
    limits = Limits(int(max_upload_megabytes * 1e6), max_hours * 3600, max_queue, max_streams)
    directory = RecordingDirectory(directory_path) if directory_path else None
    review_token = token or secrets.token_hex(24)
    with create_listener(host, port) as server_socket, suppress(KeyboardInterrupt):
        service = Service(models or (), limits, jobs)
        url = _format_url(*server_socket.getsockname()[:2])

        def print_url() -> None:
            print(url if token else f"{url}?token={review_token}", flush=True)
            print_message("open that URL for the web page, or /docs for the API; Ctrl+C stops the server")

        with closing(
            Workspace(service, database_path or get_default_database_path(), directory)
        ) as workspace:
            # Otherwise the database is opened on first use, so that the stateless API needs no writable disk.
            if database_path:
                workspace.store.list_overviews()
            service.warm_up()
            if workspace.queue:
                workspace.queue.scan_directory()
            app = create_app(service, workspace, review_token=review_token, token=token, hosts=host_names)
            Server(app, print_url).run([server_socket])


def _format_url(bound_address: str, port: int) -> str:
    if bound_address in ("0.0.0.0", "::"):
        return f"http://localhost:{port}/"
    if ":" in bound_address:
        return f"http://[{bound_address}]:{port}/"
    return f"http://{bound_address}:{port}/"
