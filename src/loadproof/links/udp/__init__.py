"""Links that carry datagrams, DNS among them."""
