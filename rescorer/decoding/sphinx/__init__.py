"""First passes by PocketSphinx's English model, as lattices with separate, true LM scores."""
