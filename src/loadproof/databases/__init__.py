"""The databases of a rig: their statements, their tables, and rows to fill them with."""
