"""A compact five-against-five game in which the bot plays, is taught, and is measured."""
