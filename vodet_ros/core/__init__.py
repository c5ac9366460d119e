"""What every other part shares. Imports neither torch nor ROS."""
