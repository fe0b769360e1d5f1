"""Which frames are which phone: the lexicon, the aligner, and the timing of arcs."""
