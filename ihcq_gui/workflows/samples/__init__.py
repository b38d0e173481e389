"""Getting samples into a study, and keeping track of their files."""
