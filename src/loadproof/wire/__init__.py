"""An HTTP/1.1 client (RFC 9110 and 9112), driven by callbacks so that a request costs no task."""
