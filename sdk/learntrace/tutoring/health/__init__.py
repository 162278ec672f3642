"""What students' first tries say about the questions themselves."""
