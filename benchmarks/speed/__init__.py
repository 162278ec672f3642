"""Speed, as ratios of pairs that run side by side. docs/evidence/performance.md has the method."""
