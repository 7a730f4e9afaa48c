"""scripts/check-layers, on small made-up trees."""

import subprocess

from harness.paths import ROOT

SHARED_HEADER = "void hs_a(void);\nvoid hs_b(void);\nextern int hs_count;\n"


def check(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    result = subprocess.run([ROOT / "scripts/check-layers", tree], capture_output=True, text=True)
    assert result.stderr == ""
    assert result.returncode == (1 if result.stdout else 0)
    return result.stdout


def test_a_shared_header_does_not_hide_a_circle_of_uses(tmp_path):
    output = check(tmp_path, {
        "decoder/trace/state.h": SHARED_HEADER,
        "decoder/trace/a.c": "int hs_count = 1;\nvoid hs_a(void) { hs_b(); }\n",
        "decoder/trace/b.c": "void hs_b(void) { hs_count++; }\n",
    })
    assert output.count("a circle") == 1
    assert "decoder/trace/a.c:2: uses hs_b of decoder/trace/b.c" in output
    assert "decoder/trace/b.c:1: uses hs_count of decoder/trace/a.c" in output


def test_a_circle_of_includes_is_found(tmp_path):
    output = check(tmp_path, {
        "preload/base/a.h": '#include "preload/base/b.h"\n',
        "preload/base/b.h": "",
        "preload/base/b.c": '#include "preload/base/a.h"\n',
    })
    assert output.count("a circle") == 1
    assert 'preload/base/a.h:1: includes "preload/base/b.h"' in output
    assert 'preload/base/b.c:1: includes "preload/base/a.h"' in output


def test_a_call_may_not_point_up_a_layer(tmp_path):
    output = check(tmp_path, {
        "preload/process/a.c": "void hs_a(void) {}\n",
        "preload/snapshot/b.c": "void hs_b(void) { hs_a(); }\n",
    })
    assert "snapshot/ lies below process/" in output


def test_declarations_comments_and_texts_are_no_uses(tmp_path):
    assert check(tmp_path, {
        "decoder/trace/a.c": "int hs_count;\nvoid hs_a(void) { hs_b(); }\n",
        "decoder/trace/b.h": "static inline void hs_quick(void) { hs_b(); }\n",
        "decoder/trace/b.c": '#include "decoder/trace/b.h"\n' + SHARED_HEADER
                             + 'void hs_b(void) { struct hs_a *p; /* hs_a() */ puts("hs_a"); }\n',
    }) == ""
