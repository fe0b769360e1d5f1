"""N-gram language models: `reader.read_lm` opens ARPA and PocketSphinx's binary form."""
