"""The jobs behind the commands: train, tune, rescore and their batches."""
