"""One module for each family of recipes: how it trains, and how it reads a scene."""
