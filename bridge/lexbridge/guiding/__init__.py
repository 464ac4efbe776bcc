"""One robot tells a route, and another drives it, over the wire."""
