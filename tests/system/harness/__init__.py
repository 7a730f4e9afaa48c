"""What the system tests share: build a program, run it, trace it, and ask the decoder.

    def test_a_kept_block_is_live(trace):
        run = trace([compile_program("keeps.c")], depth=8)
        assert run.report().allocated_by("keep")["live_blocks"] == 1
        assert "keep" in decode("report", run.trace).stdout

The `trace` and `tracer` fixtures are in conftest.py. These variables choose what is tested:

    HS_BUILD_DIR          the build directory (default: build)
    HS_DECODER_BUILD_DIR  take the decoder from this one instead, such as a sanitized build
"""

from .compiler import compile_library, compile_program
from .decoder import Report, decode, decode_json, events, functions, report
from .merged import assert_merged_is_the_sum, page_section
from .paths import (BUILD, CHECK_LIBRARY, DECODER, LIBRARY, PLAIN_DECODER, PROGRAMS,
                    RELEASE_LIBRARY, ROOT)
from .process import Result, clean_environment, run, start, wait_until
from .tracer import TracedRun, Tracer

__all__ = [
    "BUILD", "CHECK_LIBRARY", "DECODER", "LIBRARY", "PLAIN_DECODER", "PROGRAMS",
    "RELEASE_LIBRARY", "ROOT", "Report", "Result", "TracedRun", "Tracer",
    "clean_environment", "compile_library", "compile_program", "decode", "decode_json", "events",
    "assert_merged_is_the_sum", "page_section", "functions", "report", "run", "start", "wait_until",
]
