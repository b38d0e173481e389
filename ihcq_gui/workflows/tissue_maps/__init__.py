"""Posterior maps, and teaching them what DAB looks like."""
