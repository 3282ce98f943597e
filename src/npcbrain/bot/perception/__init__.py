"""From what a player sees to the inputs of its nets."""
