"""Installing a build, and checking the result as a user would."""

import json
import shlex

from harness import PROGRAMS, run


def install_and_move(build, folder):
    options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    configured = next(option["value"] for option in options if option["name"] == "prefix")
    run(["meson", "install", "-C", build, "--no-rebuild", "--destdir", folder / "staged"])
    return (folder / "staged" / configured.lstrip("/")).rename(folder / "moved")


def assert_does_the_main_job(prefix, folder):
    """Builds a program with the installed header, records it and reads its report."""
    heapscribe = prefix / "bin/heapscribe"
    assert run([heapscribe, "--library"]).stdout.startswith(f"{prefix}/")

    flags = run(["pkg-config", "--cflags", "--libs", "heapscribe"],
                env={"PKG_CONFIG_LIBDIR": prefix / "share/pkgconfig"}).stdout
    [include] = shlex.split(flags)
    assert include.startswith(f"-I{prefix}/")
    run(["gcc", "-g", include, PROGRAMS / "install/marked.c", "-o", "marked"], cwd=folder)

    run([heapscribe, "run", "-o", "marked.hst", "./marked"], cwd=folder)
    report = run([heapscribe, "report", "--json", "--from", "mark:ready", "marked.hst"], cwd=folder)
    [site] = json.loads(report.stdout)["sites"]
    assert (site["stack"][0]["function"], site["live_bytes"]) == ("main", 4321)


def commands_of(heapscribe):
    listing = run([heapscribe, "--help"]).stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines() if line[2] != " "]
