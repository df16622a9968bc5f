"""Toxiproxy's HTTP API and config file, served by links."""
