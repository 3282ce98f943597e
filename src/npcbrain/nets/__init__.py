"""The three nets, as plain torch modules."""
