"""The HTTP service around the `plm` core."""

from importlib.metadata import version

VERSION = version("plm-service")
