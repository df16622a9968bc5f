"""The pytest plugin. Every pytest run imports this module, so it imports nothing heavy."""
