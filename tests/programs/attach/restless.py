"""Threads that compress and parse. For each line it says "ok" once all have got further."""

import json
import os
import sys
import threading
import time
import zlib

rounds = [0] * 4


def work(index):
    rows = [{"number": number, "text": "x" * 700} for number in range(50)]
    while True:
        assert json.loads(zlib.decompress(zlib.compress(json.dumps(rows).encode()))) == rows
        rounds[index] += 1
        time.sleep(0.001)


threading.excepthook = lambda _: os._exit(70)
for index in range(len(rounds)):
    threading.Thread(target=work, args=(index,), daemon=True).start()

while True:
    before = list(rounds)
    while any(now < then + 2 for now, then in zip(rounds, before)):
        time.sleep(0.001)
    print("ok", flush=True)
    if not sys.stdin.readline():
        os._exit(0)
