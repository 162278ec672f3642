"""Runs any model bundle through one contract. See docs/bundles.md."""
