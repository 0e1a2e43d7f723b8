"""Logs go to standard error: readable on a terminal, and JSON lines anywhere else."""

import logging
import os
import sys

import structlog


def configure_logs(level: int = logging.INFO) -> None:
    # FFmpeg and OpenCV print a failing stream's URL, password and all.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    readable = sys.stderr.isatty()
    stamps = structlog.processors.TimeStamper("%H:%M:%S" if readable else "iso", utc=not readable)
    common: list[structlog.typing.Processor] = [structlog.stdlib.add_log_level, stamps]
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=common,
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.format_exc_info,  # Plain, since local variables hold secrets.
            structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
            if readable
            else structlog.processors.JSONRenderer(),
        ],
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # The supervisor already reports a failed connection, once and in plain words.
    for library in "amqtt", "mqtt", "transitions":
        logging.getLogger(library).setLevel(logging.CRITICAL)
    logging.getLogger("ramd").setLevel(level)
    structlog.configure(
        processors=[*common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: logging.getLogger("ramd"),
    )
