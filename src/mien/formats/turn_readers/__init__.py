"""One parser of speaker turns per file format. `mien.formats.turns` selects among them."""
