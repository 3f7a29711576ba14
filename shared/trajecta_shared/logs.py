"""Logging for every process of the service."""

import logging


def configure() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(message)s", force=True)
