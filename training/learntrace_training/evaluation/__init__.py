"""Scores a bundle through the runtime that serves it. Nothing here imports torch."""
