"""Programs that enter namespaces, give up privileges or filter their system calls."""

from .rows import Row, check, each

WORK = ["perl", "-e", '$seen{$_ * $_ % 101} .= $_ for 0 .. 9999; print keys(%seen) . " squares\n"']
PAGE = ".TH SQUARES 1\n.SH NAME\nsquares \\- counts the 51 squares\n"
HTML = """<body><script>
    document.write(new Set(Array.from({ length: 1e5 }, (_, i) => i * i % 101)).size + " squares");
    </script>"""
# With no network but its own loopback, the browser cannot call home.
BROWSER = ("bwrap --dev-bind / / --unshare-net --die-with-parent chromium --headless --disable-gpu "
           "--log-level=3 --user-data-dir=profile --dump-dom page.html")


@each(
    Row("bubblewrap", ["bwrap", "--dev-bind", "/", "/", "--unshare-all", "--proc", "/proc", *WORK],
        program="perl"),
    # The folder of the traces is read-only in there.
    Row("bubblewrap-read-only", ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all",
                                 *WORK], may_warn=True),
    # The child's /proc replaces the parent's too, which then cannot take its snapshot.
    Row("unshare", ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", *WORK],
        program="perl", may_warn=True),
    # A descriptor of the tracer's in /proc would keep it busy.
    Row("umount", "unshare --map-root-user --pid --fork --mount-proc "
        "sh -ec 'umount /proc; echo done'", "done", program="umount", may_warn=True),
    Row("setpriv", ["setpriv", "--no-new-privs", "--inh-caps=-all", *WORK], program="perl"),
    Row("prlimit", ["prlimit", "--nofile=16", "--as=200000000", "--stack=262144", *WORK],
        program="perl"),
    Row("man", "man -l squares.1", files={"squares.1": PAGE}, may_warn=True, quick=True),
    Row("file", "file -z squares.c.gz /bin/sh", "C source", before="gzip squares.c"),
    Row("chromium", BROWSER, files={"page.html": HTML}, program="chromium", as_nobody=True,
        may_be_partial=True, unmatched_frees=8, may_warn=True),
)
def test_a_sandboxed_program_is_unharmed(row):
    check(row)
