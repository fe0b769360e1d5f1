"""The jobs behind the commands: train, tune, rescore and decode."""
