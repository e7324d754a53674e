"""One thin renderer for each format."""
