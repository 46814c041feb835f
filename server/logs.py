"""Keeps patients out of the server's log."""

import logging
import re


class _WithoutValues(logging.Formatter):
    """A library's fixed wording and the error's type. Its arguments and tracebacks can quote a request."""

    def format(self, record: logging.LogRecord) -> str:
        wording = record.msg.partition("\n")[0] if isinstance(record.msg, str) else type(record.msg).__name__
        cause = f" ({type(record.exc_info[1]).__name__})" if record.exc_info else ""
        return f"heartfuse: {record.name}: {re.sub('%[rsd]', '...', wording)}{cause}"


def log_without_values() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_WithoutValues())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
