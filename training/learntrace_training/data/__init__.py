"""Responses as arrays, and simulated ones."""
