"""Errors whose message is meant for the user: it names the cause and the fix."""


class HeartfuseError(Exception):
    """The base of every error that heartfuse raises on purpose."""


class InputError(HeartfuseError, ValueError):
    """A patient, an option or a file cannot be used as given."""


class BundleError(HeartfuseError):
    """A bundle cannot be read or written."""
