"""The command `mien cache`."""

import typer

from mien.cli.console import print_message

app = typer.Typer(help="Show the size of the feature cache, or clear it.", no_args_is_help=True)


@app.command("info")
def show_cache_info() -> None:
    """Show the feature cache's directory, size and size limit."""
    from mien.storage.cache import get_feature_cache_directory, read_feature_cache_limit
    from mien.storage.eviction import iter_cache_entries

    directory, limit_bytes = get_feature_cache_directory(), read_feature_cache_limit()
    sizes = [entry.size_bytes for entry in iter_cache_entries(directory)]
    print(f"Directory  {directory}")
    print(f"Entries    {len(sizes):,}")
    print(f"Size       {sum(sizes) / 1e6:,.1f} MB")
    print(f"Limit      {limit_bytes / 1e9:g} GB")


@app.command("clear")
def clear_cache() -> None:
    """Delete all cached features. Model files and checkpoints are kept."""
    from mien.storage.cache import get_feature_cache_directory
    from mien.storage.eviction import evict_entries
    from mien.storage.files import translate_write_errors

    directory = get_feature_cache_directory()
    with translate_write_errors(directory):
        deleted_bytes = evict_entries(directory, max_bytes=0)
    print_message(f"deleted {deleted_bytes / 1e6:,.1f} MB of cached features from {directory}")
