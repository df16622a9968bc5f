"""Plan files: reading, overriding, typing and checking them."""
