"""What people look at: plots, and progress on a terminal."""
