"""Where batches run, and how they report and stop."""
