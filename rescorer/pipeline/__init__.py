"""The jobs behind the commands: which files go in and out."""
