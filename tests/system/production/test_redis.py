"""A sampled server is marked from outside, made to grow, and killed."""

import signal

from benchmark.redis import HOST, free_port, server_program, wait_for_port
from harness import decode_json, functions, run


def test_growth_and_diff_name_the_stack_that_grew(tracer, tmp_path):
    port = free_port()

    def load(requests, *command):
        run(["redis-benchmark", "-h", HOST, "-p", port, "-q", "-n", requests, "-P", "16", "-c", "4",
             "-r", "1000000000", *command])

    def mark(name):
        assert decode_json("ctl", "--wait", "0", server.pid, "mark", name)["state"] == "recording"
        load(2000, "get", "key:__rand_int__")
        assert decode_json("ctl", server.pid, "status")["queued"] == 0

    with tracer.start([server_program(tmp_path), "--bind", HOST, "--port", port, "--save", ""],
                      cwd=tmp_path, sample="64K", output="redis.hst") as server:
        wait_for_port(port)
        load(30000, "set", "key:__rand_int__", "v" * 1000)
        mark("warm")
        load(100000, "rpush", "queue", "v" * 200)
        mark("grown")
        server.send_signal(signal.SIGKILL)
        server.wait()

    trace = tmp_path / "redis.hst"
    growth = decode_json("growth", "--from", "mark:warm", trace)
    assert growth["sampled"] and not growth["complete"]
    grown = max(growth["sites"], key=lambda site: site["grown_bytes"])
    assert "quicklistPushTail" in functions(grown)
    assert grown["bytes_per_second"] > 0 and growth["sites"][0] == grown

    change = decode_json("diff", trace, "--from", "mark:warm", "--to", "mark:grown")["sites"][0]
    assert "quicklistPushTail" in functions(change)
    assert 15_000_000 < change["change"]["live_bytes"] < 27_000_000
