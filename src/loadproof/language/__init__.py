"""The small languages that plans are written in: units, templates, criteria, paths and URLs."""
