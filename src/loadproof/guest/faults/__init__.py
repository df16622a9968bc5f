"""The faults that happen inside a Python process."""
