"""Where the things under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests/programs"

# Not HEAPSCRIBE_...: the library warns of names that it does not know.
BUILD = Path(os.environ.get("HS_BUILD_DIR", ROOT / "build")).resolve()
DECODER = Path(os.environ.get("HS_DECODER_BUILD_DIR", BUILD)).resolve() / "decoder/heapscribe"
# Never a sanitized one, which has a malloc of its own and does not fit under a cap on memory.
PLAIN_DECODER = BUILD / "decoder/heapscribe"
RELEASE_LIBRARY = BUILD / "preload/libheapscribe.so"
# The same with its assertions. `heapscribe run` preloads the other.
LIBRARY = BUILD / "preload/debug/libheapscribe.so"
CHECK_LIBRARY = BUILD / "preload/debug/libheapscribe-check.so"
