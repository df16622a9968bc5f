"""Links that carry streams, and what can be done to any stream."""
