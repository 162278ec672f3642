"""What each system's export means."""
