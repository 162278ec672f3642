"""Runs any model bundle through one contract. See docs/reference/bundles.md."""
