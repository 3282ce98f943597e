"""`arena train`: improving the nets by the outcomes of games against the league."""
