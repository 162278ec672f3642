"""Models in service: how they do, and when a new one takes over."""
