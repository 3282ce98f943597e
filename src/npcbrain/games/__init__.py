"""Games that run on brains."""
