"""Work on whole recordings, without ROS: converting them, and detecting in one or many."""
