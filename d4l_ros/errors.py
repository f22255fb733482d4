"""The user's mistakes, as opposed to ours. Each is one sentence that names the cause and the cure."""


class InputError(Exception):
    """A file, message or device cannot be used. Commands exit with 1."""


class UsageError(InputError):
    """The command line is wrong. Commands exit with 2."""
