"""The version of the distribution. galaxy.yml repeats it."""

__version__ = "0.2.0"
