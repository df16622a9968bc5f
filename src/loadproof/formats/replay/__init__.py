"""A log or a capture as requests that are safe to send again, in the order in which they began."""
