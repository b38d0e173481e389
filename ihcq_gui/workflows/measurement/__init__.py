"""From an image to its regions, reading and features."""
