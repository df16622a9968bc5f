"""Code that runs in the user's interpreter: Python 3.9 or later, and the standard library alone.

The runner copies this package under another name, so its modules import each other by relative names only.
"""
