"""Knowledge tracing for learning platforms."""
