"""Running a trained network on a stream of frames."""
