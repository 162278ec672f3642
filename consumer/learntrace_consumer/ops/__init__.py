"""What an operator sees: status, rejects, losses and metrics."""
