"""How sure a share of wins is."""


def wilson(wins: int, games: int) -> list[float]:
    """Wilson's 95% score interval."""
    from scipy.stats import binomtest  # Slow to import, and the workers never need it.

    return list(map(float, binomtest(wins, games).proportion_ci(method="wilson")))
