"""Robots' logs: CARMEN and ROS."""
