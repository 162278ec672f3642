"""`learntrace serve`: the SDK over HTTP, for hosts that cannot embed Python."""
