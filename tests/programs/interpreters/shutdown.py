"""shutdown.py LIBRARY: ends while daemon threads allocate without the GIL, under many frames."""

import ctypes
import sys
import threading
import time


def descend(depth):
    if depth:
        descend(depth - 1)
    ctypes.CDLL(sys.argv[1]).allocate_for_ever()


class Last:
    def __del__(self, allocate=bytearray):
        allocate(777_777)


# The threads' frames keep this module's names alive.
sys.last = Last()
for _ in range(4):
    threading.Thread(target=descend, args=[200], daemon=True).start()
time.sleep(0.03)
