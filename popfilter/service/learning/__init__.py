"""The training set, rebuilds, checkpoints and the live model."""
