"""Pictures of words for places."""
