"""The client's side of Kafka."""
