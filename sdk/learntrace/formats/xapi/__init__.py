"""xAPI statements as answers and retractions. Nothing here loads polars."""
