"""A model of turns: `player` makes a history in a `world`, and the rest hold the product to the `oracle`."""
