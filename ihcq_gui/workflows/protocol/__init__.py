"""From quality values to operating windows."""
