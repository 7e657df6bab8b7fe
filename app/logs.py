"""Logs on standard error: plain lines, or one JSON object a line."""

import logging

from pythonjsonlogger.json import JsonFormatter

from app.settings import Settings

_OURS = ("anchorscope", "app", "worker")
_USUAL_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={value}" for name, value in vars(record).items() if name not in _USUAL_FIELDS)
        return " ".join([super().formatMessage(record), *fields])


def start_logging(settings: Settings, *, is_verbose: bool = False, **constants: str) -> None:
    handler = logging.StreamHandler()
    if settings.log_format == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(
            JsonFormatter(
                ["levelname", "name", "message"], timestamp=True, rename_fields=names, static_fields=constants
            )
        )
    else:
        handler.setFormatter(
            _PlainFormatter(" ".join(["{asctime}", *constants.values(), "{message}"]), "%H:%M:%S", "{")
        )
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(
            logging.INFO if is_verbose or settings.log_format == "json" else logging.WARNING
        )
