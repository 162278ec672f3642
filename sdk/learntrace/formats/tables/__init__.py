"""Tables of any kind of file, as chunks of text cells, and what those cells mean."""
