"""Recording the statements that a service runs in SQLite."""
