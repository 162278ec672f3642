"""From torch to a bundle."""
