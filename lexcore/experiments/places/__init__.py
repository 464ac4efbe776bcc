"""Two agents learn words for places."""
