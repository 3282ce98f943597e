"""Training tables for the bot's five nets, and the weights of F, made by simulation."""
