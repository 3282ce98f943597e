"""Task descriptions, and the tables that teach them."""
