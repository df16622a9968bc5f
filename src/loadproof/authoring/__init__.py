"""Writing and reviewing plans. Nothing here starts a program or sends a request."""
