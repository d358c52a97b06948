"""The two errors that users see as a sentence, never as a traceback."""


class Refusal(ValueError):
    """Input that cannot work. The message gives the value, the cause and the fix."""


class Failure(Exception):
    """An operation that did not succeed. The message gives what was seen and what to do."""
