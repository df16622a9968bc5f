"""What a link does to single requests, when it knows that its stream is HTTP/1."""
