import subprocess
import sys

FAILING_LIBRARY = """
import logging
from heartfuse.server.logs import log_without_values

log_without_values()
try:
    float("cholesterol 271")
except ValueError as error:
    logging.getLogger("library").exception("Request %r failed", {"cholesterol": 271})
    logging.getLogger("library").error(error)
logging.getLogger("asyncio").error("Task failed\\nfuture: <cholesterol=271>")
"""


def test_a_librarys_error_is_logged_by_its_wording_and_type_alone():
    log = subprocess.run([sys.executable, "-c", FAILING_LIBRARY], capture_output=True, text=True).stderr
    assert log.splitlines() == [
        "heartfuse: library: Request ... failed (ValueError)",
        "heartfuse: library: ValueError",
        "heartfuse: asyncio: Task failed",
    ]
