"""A POP3 proxy that tags mail with a Bayesian classifier's verdict."""

__version__ = "0.2.0"
