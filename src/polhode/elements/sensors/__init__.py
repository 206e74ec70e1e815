"""Elements that measure, and exert nothing."""
