"""The installed completion, in real shells on a terminal."""

import fcntl
import os
import pty
import re
import select
import termios

import pytest
from harness import start
from harness.process import TIMEOUT_SECONDS

pytestmark = pytest.mark.library

# Ctrl-T shows the line between braces and empties it.
BASH_SETUP = r"""
PS1='ready> '
source /usr/share/bash-completion/bash_completion
show() { echo "{$READLINE_LINE}"; READLINE_LINE=; }
bind -x '"\C-t": show'
"""
ZSH_SETUP = r"""
PS1='ready> '
fpath=($INSTALLED/share/zsh/site-functions $fpath)
autoload -U compinit && compinit -u -D
show() { print -r -- "{$BUFFER}"; BUFFER=; }
zle -N show && bindkey -e && bindkey '^T' show
"""


def read_until(terminal, pattern):
    seen = ""
    while not (match := re.search(pattern, seen)):
        assert select.select([terminal], [], [], TIMEOUT_SECONDS)[0], seen
        seen += os.read(terminal, 4096).decode()
    return match


@pytest.fixture(scope="module", params=["bash", "zsh"])
def press_tab(request, prefix, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / ".bashrc").write_text(BASH_SETUP)
    (home / ".zshrc").write_text(ZSH_SETUP)
    for name in "server.hst", "server.log", "two words.hst", "symbols.txt":
        (home / name).touch()
    (home / "symbols").mkdir()

    # bash-completion finds the script by XDG_DATA_DIRS.
    environment = {"HOME": home, "TERM": "xterm", "INSTALLED": prefix,
                   "XDG_DATA_DIRS": prefix / "share", "PATH": f"{prefix}/bin:/usr/bin:/bin"}
    terminal, device = pty.openpty()

    def press(typed):
        os.write(terminal, f"{typed}\t\x14".encode())
        return read_until(terminal, r"\{(.*)\}")[1].rstrip()

    with start([request.param, "-i"], env=environment, cwd=home, stdin=device, stdout=device,
               stderr=device, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)):
        read_until(terminal, "ready> ")
        yield press
    os.close(terminal)
    os.close(device)


@pytest.mark.parametrize("typed, completed", [
    ("timel", "timeline"),
    ("--vers", "--version"),
    ("server.", "server.hst"),
    ("report --suppr", "report --suppressions"),
    ("report --by te", "report --by temporary"),
    ("report --by=te", "report --by=temporary"),
    ("report --at mark:x serv", "report --at mark:x server.hst"),
    ("report tw", r"report two\ words.hst"),
    ("report --suppressions server.l", "report --suppressions server.log"),
    ("report --debug-dir sym", "report --debug-dir symbols/"),
    ("run --no-fo", "run --no-follow"),
    ("run -o fd:3 --log=warn -- sha256s", "run -o fd:3 --log=warn -- sha256sum"),
    ("run -o fd:3 heapscribe rep", "run -o fd:3 heapscribe report")])
def test_tab_completes(press_tab, typed, completed):
    assert press_tab(f"heapscribe {typed}") == f"heapscribe {completed}"
