"""Verdicts on programs of Debian's, beside memcheck's."""

import json
import re
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from harness import (LIBRARY, PROGRAMS, compile_library, decode, decode_json, functions, run,
                     wait_until)

pytestmark = pytest.mark.slow

ALLOCATORS = (None, "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so")
# Each runs in a folder that has the file "text", and none starts another program.
COMMANDS = [line.split() for line in """
    sed -E s/(a|b)+/x/ text
    grep -c -E (squ|int).* text
    diff text /etc/passwd
    cmp text text
    tar cf archive text
    find /etc/apt -name *.list
    ls -lR /etc/apt
    du -a /etc/apt
    df
    tr a-z A-Z
    pr text
    ptx text
    tsort
    shuf --random-source=text -n1 text
    fmt text
    nl text
    od -c text
    date -d tomorrow
    expr abc : a.*
    factor 1234567891011
    id
    stat text
    getent passwd root
    iconv -f UTF-8 -t UTF-16 text
    dpkg-query -W bash
    readelf -a /bin/true
    objdump -d /bin/true
    nm -D /bin/ls
    size /bin/ls
    strings /bin/true
    as -o object
    addr2line -e /bin/true 0x1000
    lsblk --version
    findmnt /
    column -t text
    m4 text
""".strip().splitlines()]


def memcheck(command, folder):
    said = run(["valgrind", "--leak-check=summary", "--run-libc-freeres=no", "--run-cxx-freeres=no",
                *command], cwd=folder, input=b"", status=None, binary=True, timeout=300).stderr
    said = said.replace(",", "")
    assert "HEAP SUMMARY" in said
    return sum(map(int, re.findall(r"(?:definitely|indirectly) lost: (\d+)", said)))


def test_no_more_is_lost_than_memcheck_finds(tracer, capsys):
    found = theirs = 0
    invented = []
    for command in COMMANDS:
        folder = tracer.new_folder()
        shutil.copy(PROGRAMS / "zoo/squares.c", folder / "text")
        expected = memcheck(command, folder)
        for allocator in ALLOCATORS:
            output = folder / f"{allocator}.hst"
            tracer.run(command, cwd=folder, output=output, snapshot="exit", input=b"", binary=True,
                       status=None, preload=filter(None, [LIBRARY, allocator]))
            document = decode_json("leaks", output)
            lost = sum(document["totals"][kind]["bytes"]
                       for kind in ("definitely_lost", "indirectly_lost"))
            if lost > expected or document["lost_mappings"]["count"]:
                invented.append((command[0], allocator, lost, expected))
            if lost < expected:
                print("missed:", command[0], allocator, lost, expected)
            found += min(lost, expected)
            theirs += expected
    with capsys.disabled():
        print(f"\n{found} of memcheck's {theirs} lost bytes were found")
    assert invented == []
    assert found >= 0.99 * theirs > 0


def planted_bytes(folder):
    documents = map(json.loads, decode("leaks", "--json", folder).stdout.splitlines())
    return sum(site["bytes"] for document in documents for site in document["sites"]
               if site["kind"] == "definitely_lost" and functions(site)[0] == "planted_leak")


def serve_and_terminate(tracer, command, folder, request, answer):
    with tracer.start(command, cwd=folder, output=folder / "traces", snapshot="exit") as server:
        wait_until((folder / "socket").exists, "the server")
        with socket.socket(socket.AF_UNIX) as client:
            wait_until(lambda: client.connect_ex(str(folder / "socket")) == 0, "a connection")
            client.sendall(request)
            assert answer in client.recv(100)
        server.send_signal(signal.SIGTERM)
        assert server.wait(timeout=60) == 0


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as name:  # Short enough for a socket, and open to workers.
        (Path(name) / "traces").mkdir()
        for path in (Path(name), Path(name) / "traces"):
            path.chmod(0o777)
        yield Path(name)


def test_a_leak_in_a_module_of_redis(tracer, folder):
    serve_and_terminate(tracer, ["redis-server", "--port", "0", "--unixsocket", "socket", "--save",
                                 "", "--loadmodule", compile_library("leaks/leaky_module.c")],
                        folder, b"SET a b\r\n", b"+OK")
    assert planted_bytes(folder / "traces") == 4321


def test_a_leak_in_a_module_of_nginx(tracer, folder):
    source = shutil.copytree("/usr/share/nginx/src", folder / "source")
    run(["bash", "-c", '. ./conf_flags; ./configure "${NGX_CONF_FLAGS[@]}"'], cwd=source,
        timeout=600)
    headers = [f"-I{source / part}" for part in ("objs", "src/core", "src/event", "src/os/unix")]
    (folder / "conf").write_text(
        f"load_module {compile_library('leaks/leaky_module.c', '-DNGINX', '-w', *headers)};"
        "daemon off; pid pid; worker_processes 2; events {} http { access_log off;"
        "client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;"
        "uwsgi_temp_path temp; scgi_temp_path temp; server { listen unix:socket; return 200; } }")
    serve_and_terminate(tracer, ["/usr/sbin/nginx", "-p", folder, "-c", "conf", "-e", "stderr"],
                        folder, b"GET / HTTP/1.0\r\n\r\n", b"200")
    assert planted_bytes(folder / "traces") == 2 * 4321
