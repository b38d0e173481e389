"""What raters have said, and how far they agree."""
