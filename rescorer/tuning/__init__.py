"""How a model's weights are found on development lattices."""
