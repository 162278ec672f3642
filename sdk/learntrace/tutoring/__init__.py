"""Rules that turn predictions into decisions. None of them does any I/O."""
