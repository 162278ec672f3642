"""The values that every other part passes around: events, results, errors and settings."""
