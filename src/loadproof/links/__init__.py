"""Links: proxies between a caller and a service, where network faults happen."""
