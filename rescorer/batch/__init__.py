"""Running one function over many utterances: on local cores or a cluster, and resumably."""
