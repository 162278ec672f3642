"""What is worked out about questions and students before a network sees them."""
