"""The machine that the library is built for: this one, or aarch64 under qemu-user."""

import os
import platform

# Where scripts/test-aarch64 has unpacked the arm64 libraries.
_ROOT = os.environ.get("HS_AARCH64_ROOT")

IS_EMULATED = bool(_ROOT)
MACHINE = "aarch64" if IS_EMULATED else platform.machine()
PAGE_BYTES = int(os.environ.get("HS_AARCH64_PAGE_BYTES", os.sysconf("SC_PAGESIZE")))


def compiler_command(compiler):
    if not IS_EMULATED:
        return [compiler]
    if compiler.startswith("clang"):
        return [compiler, "--target=aarch64-linux-gnu"]
    return [f"aarch64-linux-gnu-{compiler}"]


def launch(command, env):
    """Gives the command and the variables that run a program of the target's."""
    if not IS_EMULATED:
        return command, env
    # The emulator's own loader must not see these.
    loader = {"LD_PRELOAD": env.get("LD_PRELOAD"),
              "LD_LIBRARY_PATH": f"{_ROOT}/usr/lib/aarch64-linux-gnu:{_ROOT}/lib/aarch64-linux-gnu"}
    # The architecture's own signing algorithm takes very long to emulate. With larger pages,
    # qemu 7.2 faults where SVE's memcpy reads the tail of a mapping's last page.
    emulator = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on,sve=off,sme=off",
                "-p", PAGE_BYTES, "-L", "/usr/aarch64-linux-gnu"]
    for name, value in loader.items():
        emulator += ["-E", f"{name}={value}"] if value else []
    return [*emulator, *command], {**env, "LD_PRELOAD": None}
