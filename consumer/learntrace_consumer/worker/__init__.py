"""`learntrace consume`: polls Kafka, and applies what it finds."""
