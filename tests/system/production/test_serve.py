"""`heapscribe serve`, with Prometheus and pprof as its clients."""

import contextlib
import gzip
import http.client
import json
import re
import shutil
import signal
import socket
import subprocess
import urllib.parse
from pathlib import Path

import pytest

from harness import DECODER, decode, report, run, start, wait_until

from .support import Puppet, program


def fetch(port, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as client:
        client.request(method, path, headers=headers)
        response = client.getresponse()
        return response.status, response.read()


class Server:
    def __init__(self, process):
        self.process = process
        line = b""
        while b"serving" not in line:
            line = process.stderr.readline()
            assert line, "it did not start"
        self.port = int(re.search(rb"http://127\.0\.0\.1:(\d+)/metrics", line)[1])

    def get(self, path):
        def once():
            status, body = fetch(self.port, path)
            assert status in (200, 503)
            return status == 200 and body
        return wait_until(once, "the trace to be read")

    def series(self, name):
        """The values of a metric, by the text of their labels."""
        found = re.findall(rf"^heapscribe_{name}(?:{{(.*)}})? (\d+)$",
                           self.get("/metrics").decode(), re.M)
        return {labels: int(value) for labels, value in found}

    def value(self, name):
        [value] = self.series(name).values()
        return value

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=20)

    def resident_kib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])


@contextlib.contextmanager
def serving(*arguments):
    with start([DECODER, "serve", "--listen", "0", *arguments]) as process:
        yield Server(process)
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=20) == 0, process.stderr.read()


def test_metrics_follow_the_heap_and_outlast_the_process(puppet):
    with serving(puppet.pid) as server:
        for line in ["keep 100 1000", "thread 5000", "drop 30"]:
            puppet.do(line)
            totals = puppet.report().totals
            for name in ("live_bytes", "live_blocks", "peak_bytes"):
                assert server.value(name) == totals[name]
            assert server.value("allocations_total") == totals["allocations"]
        by_function = server.series("function_live_bytes")
        assert by_function[f'program="puppet",pid="{puppet.pid}",function="keep"'] == 70000
        assert sum(by_function.values()) == totals["live_bytes"]

        assert server.value("running") == 1
        puppet.process.kill()
        puppet.process.wait()
        assert server.value("running") == 0
        assert 'kind="killed"' in "".join(server.series("caveat"))


def test_a_folder_gains_and_loses_processes(tracer):
    folder = tracer.new_folder()
    with serving(folder) as server, contextlib.ExitStack() as stack:
        assert server.value("processes") == 0
        puppets = [Puppet(stack.enter_context(tracer.start(
            [program("puppet.c")], cwd=folder, stdin=subprocess.PIPE)), folder) for _ in range(2)]
        puppets[0].do("keep 1 111")
        puppets[1].do("keep 1 222")
        (folder / "junk.hst").write_text("no trace")
        decode("pack", puppets[0].trace, "-o", folder / "copy.hst")
        assert sorted(server.series("live_bytes").values()) == [111, 222]

        puppets[0].finish()
        puppets[1].do("exec 1", "keep 1 333")
        assert list(server.series("live_bytes").values()) == [333]


def test_a_new_trace_of_the_same_name_is_taken_up(tmp_path):
    path = tmp_path / "t.hst"
    record = ["run", "-o", path, "--", program("puppet.c")]
    decode(*record, input="keep 1 111\n")
    with serving(path) as server:
        assert server.value("live_bytes") == 111
        decode(*record, input="keep 1 222\n")
        assert server.value("live_bytes") == 222


def metrics_of_an_odd_name(tracer, tmp_path):
    odd = tmp_path / 'a"b\\c\n}\udcff'
    shutil.copy(program("puppet.c"), odd)
    folder = tracer.new_folder()
    with tracer.start([odd], cwd=folder, stdin=subprocess.PIPE) as process:
        Puppet(process, folder).do("keep 3 10", "resize 1 500", "thread 1")
        with serving("--top", 1, folder) as server:
            text = server.get("/metrics")
            assert [labels.split("function=")[1] for labels in server.series("function_live_bytes")
                    ] == ['"resize"', '"[other]"']
    return text


def test_odd_names_stay_within_their_labels(tracer, tmp_path):
    assert rb'program="a\"b\\c\\x0a}\\xff"' in metrics_of_an_odd_name(tracer, tmp_path)


# Its package starts a server, which the ordinary tests should not bring to anybody's machine.
@pytest.mark.slow
def test_promtool_is_content(tracer, tmp_path):
    checked = run(["promtool", "check", "metrics"], input=metrics_of_an_odd_name(tracer, tmp_path))
    assert checked.stdout + checked.stderr == ""


def test_pprof_fetches_the_profile_and_agrees_with_report(puppet, tmp_path):
    puppet.do("keep 100 1000", "resize 10 3000", "churn 50")
    expected = puppet.report()
    with serving(puppet.trace) as server:
        assert b"Command" not in gzip.decompress(server.get("/debug/pprof/allocs"))
        for index, figure in [("inuse_space", "live_bytes"), ("alloc_objects", "allocations")]:
            text = run(["go", "tool", "pprof", "-top", "-unit=B", "-nodefraction=0",
                        f"-sample_index={index}",
                        f"http://127.0.0.1:{server.port}/debug/pprof/heap?gc=1"],
                       env={"HOME": tmp_path}).stdout
            flat = {name: int(value) for value, name in re.findall(r"^ *(\d+)B? .*% +(\w+)$", text,
                                                                   re.M) if int(value)}
            assert flat == {name: value for name in ("keep", "resize", "churn")
                            if (value := expected.allocated_by(name)[figure])}


@pytest.mark.slow
def test_prometheus_scrapes_it_and_answers_a_query(puppet, tmp_path):
    puppet.do("keep 123 1000")
    with serving(puppet.pid) as server:
        (tmp_path / "config.yml").write_text(json.dumps({"scrape_configs": [{
            "job_name": "heap", "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}]}]}))
        with start(["prometheus", "--config.file=config.yml", "--storage.tsdb.path=data",
                    "--web.listen-address=127.0.0.1:0"], cwd=tmp_path) as prometheus:
            port = next(int(found[1]) for line in prometheus.stderr
                        if (found := re.search(rb'"Listening on" address=[\d.]+:(\d+)', line)))

            def answers():
                query = urllib.parse.quote('heapscribe_live_bytes{program="puppet"}')
                status, body = fetch(port, f"/api/v1/query?query={query}")
                return [int(row["value"][1]) for row in json.loads(body)["data"]["result"]
                        ] if status == 200 else []

            assert wait_until(answers, "a scrape") == [puppet.report().totals["live_bytes"]]
            puppet.do("drop 23")
            wait_until(lambda: answers() == [100000], "the next scrape")


def test_it_is_read_only_and_serves_no_file(puppet):
    with serving(puppet.pid) as server:
        for status, path, options in [
                (405, "/metrics", {"method": "POST"}), (404, f"/{puppet.trace.name}", {}),
                (404, "/debug/pprof/../../" + puppet.trace.name, {}),
                (400, "/debug/pprof/heap?seconds=5", {}),
                (403, "/metrics", {"Host": "example.invalid"}),
                (200, "/metrics", {"Host": "localhost:1", "method": "HEAD"}),
                (431, "/metrics", {"Padding": "x" * 17000})]:
            with contextlib.suppress(ConnectionResetError if status == 431 else ()):
                assert fetch(server.port, path, **options)[0] == status


def test_slow_and_broken_clients_stall_no_other(puppet):
    puppet.do("keep 1 5")
    with serving(puppet.pid) as server, contextlib.ExitStack() as stack:
        for words in [b"", b"GET /metr", b"\0\xff nonsense\r\n\r\n",
                      b"GET /debug/pprof/heap HTTP/1.1\r\nHost: localhost\r\n\r\n"] * 25:
            stack.enter_context(server.connect()).sendall(words)
        with server.connect() as hasty:
            hasty.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        # The client gives up sooner than the server would on the idle ones.
        assert server.value("live_bytes") == 5
        assert len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) < 80


@pytest.mark.slow
@pytest.mark.library
@pytest.mark.parametrize("verb", ["churn", "thread"])
def test_its_memory_is_flat_over_an_hour_of_events(puppet, verb):
    """An hour at 20,000 events a second, with a scrape every 15 seconds."""
    with serving(puppet.pid) as server:
        sizes = []
        for _ in range(240):
            puppet.do(f"{verb} 150000")
            server.get("/metrics")
            server.get("/debug/pprof/heap")
            sizes.append(server.resident_kib())
        assert server.value("allocations_total") == report(puppet.trace).totals["allocations"]
    assert max(sizes[120:]) - max(sizes[:30]) < 1024, sizes


def test_bad_input_is_refused(puppet):
    for status, words, message in [
            (2, ["--listen", "127.0.0.1", puppet.pid], "HOST:PORT"),
            (2, ["--listen", "70000", puppet.pid], "HOST:PORT"),
            (2, ["--top", "0", puppet.pid], "from 1 to 1000"), (2, ["-"], "cannot follow"),
            (3, ["absent.hst"], "No such file")]:
        assert message in decode("serve", *words, status=status).stderr
    with serving(puppet.pid) as server:
        assert "in use" in decode("serve", "--listen", server.port, puppet.pid, status=3).stderr
