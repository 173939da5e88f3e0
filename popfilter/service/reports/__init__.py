"""The history, the figures, the cut-offs and evaluation."""
