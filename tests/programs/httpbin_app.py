"""httpbin, for gunicorn.

Its newer releases pin a greenlet that Playwright cannot use, and 0.10.0 imports a function that Werkzeug has renamed.
"""

import werkzeug.http
from werkzeug.datastructures import Authorization

werkzeug.http.parse_authorization_header = Authorization.from_header

from httpbin import app  # noqa: E402

__all__ = ["app"]
