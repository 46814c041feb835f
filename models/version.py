"""The release number."""

from importlib.metadata import version

VERSION = version("heartfuse")
