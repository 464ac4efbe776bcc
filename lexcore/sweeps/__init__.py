"""A grid of settings, run on all cores or a cluster, and saved as it goes."""
