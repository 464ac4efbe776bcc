"""One robot tells a route, and another drives it."""
