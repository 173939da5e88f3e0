"""Reads the starter database that ships with the program."""

from popfilter.engine.junk.starter import Starter
from popfilter.resources import resource


def load_starter() -> Starter:
    return Starter(resource("engine/junk/starter.txt").read_bytes())
