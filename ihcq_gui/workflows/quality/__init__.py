"""Training quality metrics, and scoring with them."""
