"""Error rates, confusions and significance."""
