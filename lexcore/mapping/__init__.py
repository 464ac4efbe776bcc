"""From range scans and drifting odometry to corrected poses and a map of the walls."""
