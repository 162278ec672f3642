"""The client that an LMS embeds. Each method checks its arguments, and calls one room below."""
