"""How a first pass is made: the built-in recognizer, and PocketSphinx."""
