"""The three papers' classification experiments, on any corpus with phone labels."""
