"""Speed, as ratios of pairs that run side by side. docs/performance.md has the method."""
