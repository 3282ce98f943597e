"""Training tables for five of the bot's nets, and the weights of F, made by simulation."""
