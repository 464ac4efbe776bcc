"""Where each agent's readings come from, and which of them belong together."""
