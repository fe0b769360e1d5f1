"""The confusion report as one HTML page: its data, its audio clips, its script and its style."""
