"""Where the things under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests/programs"

# Not HEAPSCRIBE_...: the library warns of names that it does not know.
BUILD = Path(os.environ.get("HS_BUILD_DIR", ROOT / "build")).resolve()
DECODER = Path(os.environ.get("HS_DECODER_BUILD_DIR", BUILD)).resolve() / "decoder/heapscribe"
LIBRARY = BUILD / "preload/libheapscribe.so"
CHECK_LIBRARY = BUILD / "preload/libheapscribe-check.so"
