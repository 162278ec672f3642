"""Each module adds its `app` to the command line, and imports what is slow only when it runs."""
