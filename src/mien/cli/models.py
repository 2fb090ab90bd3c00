"""The command `mien models`."""

import typer

from mien.cli.console import print_message

app = typer.Typer(help="List the models, or download the third-party files they need.", no_args_is_help=True)


@app.command("list")
def list_models() -> None:
    """Show the built-in models, and which third-party files are downloaded."""
    from mien.assets.cache import get_asset_directory, is_asset_cached
    from mien.assets.registry import ASSETS
    from mien.models.serialization import BUILT_IN_MODELS

    print("Built-in models")
    for name, description in BUILT_IN_MODELS.items():
        print(f"  {name:<10} {description}")
    print(f"\nThird-party files, in {get_asset_directory()}")
    for name, asset in ASSETS.items():
        status = "fetched" if is_asset_cached(name) else "missing"
        size = f"{asset.size_bytes / 1e6:5.1f} MB"
        print(f"  {name:<20} {status}  {size}  {asset.purpose:<27} {asset.licence:<11} {asset.source}")


@app.command("fetch")
def fetch_models() -> None:
    """Download every third-party file, so that later commands work offline."""
    from mien.assets.cache import fetch_asset_path, get_asset_directory
    from mien.assets.registry import ASSETS

    for name in ASSETS:
        fetch_asset_path(name)
    print_message(f"all model files are in {get_asset_directory()}")
