"""xAPI statements and Caliper events as our own, for the client, HTTP and files alike."""
