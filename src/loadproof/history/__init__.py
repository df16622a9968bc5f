"""Reading and comparing stored runs."""
