"""The Kafka worker, the HTTP intake and their metrics."""
