"""The outside suites: which of their programs are run, and how their results are read."""

import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from xml.etree import ElementTree

from . import sandbox

# For each test by name, whether it passed. One that was skipped did not.
Results = dict[str, bool]


class SuiteError(Exception):
    """The suite cannot be run, which says nothing about the tracer."""


class Suite(ABC):
    """A suite is made of parts. Each is one command, which runs one test or many."""

    variables: dict[str, str] = {}

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def prepare(self) -> list[str]:
        """Fetches and builds what is missing into `self.folder`, and names the parts."""

    @abstractmethod
    def set_up(self, part: str, scratch: Path) -> list[str]:
        """Puts what the part needs in the folder where it will run, and returns its command."""

    def results(self, output: str, scratch: Path) -> Results:
        """Reads the Test Anything Protocol, unless a suite has another way."""
        lines = re.findall(r"^(ok|not ok) \d+ (?:- )?(\S+)(.*)", output, re.MULTILINE)
        return {name: verdict == "ok" and "# SKIP" not in rest for verdict, name, rest in lines}


def output_of(*command: object, cwd: Path) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        raise SuiteError(f"this failed: {' '.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout


def fetch_source(name: str, packages: list[str], folder: Path) -> None:
    """Unpacks Debian's source `name`, from which `packages` are built, as `folder`/source.

    apt gets sources and a state of its own, so that the system's stay as they are.
    """
    state = folder / "apt"
    shutil.rmtree(state, ignore_errors=True)
    for part in "lists/partial", "cache", "parts":
        (state / part).mkdir(parents=True)
    offers = output_of("apt-cache", "madison", *packages, cwd=state)
    archives = set(re.findall(r"\| +(\S+) (\S+)/(\S+) \S+ Packages$", offers, re.MULTILINE))
    # The security archive drops a source once a point release has it.
    archives = {each for each in archives if "security" not in each[1]}
    (state / "sources.list").write_text("".join(f"deb-src {' '.join(a)}\n" for a in archives))

    apt = ["apt-get", f"-oDir::Etc::SourceList={state}/sources.list",
           f"-oDir::Etc::SourceParts={state}/parts", f"-oDir::State::Lists={state}/lists",
           f"-oDir::Cache={state}/cache"]
    output_of(*apt, "update", cwd=state)
    output_of(*apt, "source", name, cwd=state)
    next(state.glob(f"{name}-*/")).rename(folder / "source")
    shutil.rmtree(state)


class CPython(Suite):
    # Otherwise small objects come from Python's own pools, and the tracer has little to do.
    variables = {"PYTHONMALLOC": "malloc"}

    def prepare(self) -> list[str]:
        return """
            os posix fork1 wait3 wait4 popen subprocess multiprocessing_fork
            signal threadsignals eintr file_eintr faulthandler
            thread threading threading_local
            generators coroutines asyncgen asyncio ctypes code frame
            fcntl pty openpty select poll epoll mmap resource
        """.split()

    def set_up(self, part: str, scratch: Path) -> list[str]:
        # Without --use, the tests that need a network or another costly resource are skipped.
        return ["/usr/bin/python3", "-m", "test", "--verbose", "--junit-xml",
                str(sandbox.INSIDE / "results.xml"), f"test_{part}"]

    def results(self, output: str, scratch: Path) -> Results:
        try:
            cases = ElementTree.parse(scratch / "results.xml").iter("testcase")
        except (FileNotFoundError, ElementTree.ParseError):
            return {}
        results: Results = {}
        for case in cases:
            # A test has no name here if one of its subtests failed.
            if name := case.get("name"):
                passed = not {"failure", "error", "skipped"} & {child.tag for child in case}
                results[name] = passed and results.get(name, True)
        return results


class GLib(Suite):
    variables = {"G_SLICE": "always-malloc"}

    def prepare(self) -> list[str]:
        return """
            spawn-singlethread spawn-multithreaded spawn-path-search spawn-test gsubprocess
            unix unix-fd unix-streams io-channel-basic mappedfile socket pollable
            mainloop timeout contexts cancellable task async-splice-output-stream
            thread thread-deprecated thread-pool asyncqueue cond mutex rec-mutex rwlock 1bit-mutex
            once onceinit private 642026 slice-concurrent threadtests dynamictests
            module-test-library module-test-plugin mem-overflow error logging testing
        """.split()

    def set_up(self, part: str, scratch: Path) -> list[str]:
        return [f"/usr/libexec/installed-tests/glib/{part}", "--tap"]


class Libuv(Suite):
    variables = {"UV_TEST_TIMEOUT_MULTIPLIER": "2"}

    _RUNNER = "uv_run_tests_a"
    _REACH_OTHER_HOSTS = re.compile(
        "getaddrinfo_fail.*|getnameinfo_basic_ip6|tcp_connect_timeout|tcp_close_while_connecting"
        "|udp_connect6?|udp_multicast_.*|udp_send_hang_loop")

    def prepare(self) -> list[str]:
        if not (self.folder / "source").exists():
            fetch_source("libuv1", ["libuv1", "libuv1t64"], self.folder)
        output_of("cmake", "-S", "source", "-B", "build", "-G", "Ninja", cwd=self.folder)
        output_of("ninja", "-C", "build", self._RUNNER, cwd=self.folder)
        # The runner refuses root, even to list its tests.
        listing = self.folder / "list.txt"
        with sandbox.scratch_folder() as scratch:
            if sandbox.run(self.set_up("--list", scratch), scratch, {}, listing) != 0:
                raise SuiteError(f"libuv's tests cannot be listed\n{listing.read_text()}")
        names = [line.split()[0] for line in listing.read_text().splitlines()]
        return [name for name in names if not self._REACH_OTHER_HOSTS.fullmatch(name)]

    def set_up(self, part: str, scratch: Path) -> list[str]:
        shutil.copy(self.folder / "build" / self._RUNNER, scratch)
        shutil.copytree(self.folder / "source/test/fixtures", scratch / "test/fixtures")
        return [str(sandbox.INSIDE / self._RUNNER), part]


SUITES: dict[str, type[Suite]] = {"cpython": CPython, "glib": GLib, "libuv": Libuv}
