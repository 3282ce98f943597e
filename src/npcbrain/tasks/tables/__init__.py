"""Reading and writing tables, as people and games save them."""
