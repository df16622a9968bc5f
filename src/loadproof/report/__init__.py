"""Renderers. They read a Result and display blocks, and know no mode by name."""
