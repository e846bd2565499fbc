"""One streaming reader for each input format."""
