"""xAPI statements as events, for the client, HTTP and files alike."""
