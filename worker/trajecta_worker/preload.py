"""Imported by the process that slots are forked from, so that each begins warm and at once."""

import gc
import importlib
import os

from trajecta.warmup import warm_up
from trajecta_shared.settings import Settings

# After a fork, OpenMP hangs if it has started threads.
_before = dict(os.environ)
os.environ["OMP_NUM_THREADS"] = "1"
importlib.import_module("trajecta_worker.runner")
if (Settings().artifact_url or "").startswith("s3"):
    importlib.import_module("s3fs")
warm_up()
os.environ.clear()
os.environ.update(_before)
gc.freeze()  # or each full collection would walk, and so copy, all that has been loaded
