"""A small LMS that teaches fractions, with learntrace as its tutor."""
