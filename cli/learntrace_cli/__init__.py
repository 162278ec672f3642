"""The `learntrace` command: parse, call, print."""
