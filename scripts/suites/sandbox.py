"""Runs one command as an ordinary user, under caps, in namespaces of its own.

The command has no network but its own loopback, sees no other processes, and has a given folder
as its /tmp. Whatever it leaves running ends with it.
"""

import os
import pwd
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Optional

# Where the command sees its folder.
INSIDE = Path("/tmp")

MOST_SECONDS = 400

# The cap on files is a soft one, because CPython's tests expect no hard one.
_CAPS = ["prlimit", f"--as={8 << 30}", f"--fsize={1 << 30}:", "--nofile=1024:", "--core=0:"]

# The shell stays as process 1, which collects orphans and has its own rules for signals.
_FIRST_PROCESS = f"""
    ip link set lo up && mount -t tmpfs -o size=256M shm /dev/shm &&
    mount --bind "$0" {INSIDE} && cd {INSIDE} && "$@"
    exit
"""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="heapscribe-suite-") as name:
        yield Path(name)


def _launcher(folder: Path) -> list[str]:
    unshare = ["unshare", "--net", "--ipc", "--pid", "--mount-proc", "--kill-child"]
    setpriv = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
    if os.geteuid() == 0:
        user = pwd.getpwnam("nobody")
        setpriv += [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        for path in [folder, *folder.rglob("*")]:
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    else:
        unshare += ["--map-current-user", "--keep-caps"]
    return [*unshare, "sh", "-c", _FIRST_PROCESS, str(folder), *setpriv, *_CAPS, "setsid"]


def run(command: list[str], folder: Path, variables: dict[str, str], log: Path) -> Optional[int]:
    """Returns the exit status, or None if time ran out. Only the command gets the variables."""
    variables = {"PATH": "/usr/bin:/bin", "HOME": str(INSIDE), "LANG": "C.UTF-8", **variables}
    # A signal that our caller ignores would otherwise be ignored in the tests too.
    env = ["env", "-i", "--default-signal", *(f"{k}={v}" for k, v in variables.items())]
    with log.open("wb") as output:
        try:
            return subprocess.run([*_launcher(folder), *env, *command], stdin=subprocess.DEVNULL,
                                  stdout=output, stderr=output, timeout=MOST_SECONDS).returncode
        except subprocess.TimeoutExpired:
            return None
