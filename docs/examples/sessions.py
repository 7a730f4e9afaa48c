"""A service that keeps something of every request."""

import time

sessions: dict[int, list[str]] = {}
frames: list[bytearray] = []


def remember_session(number: int) -> None:
    sessions[number] = [f"user-{number}", "guest"]


def keep_frame() -> None:
    frames.append(bytearray(16384))


def handle(request: int) -> None:
    for number in range(200):
        remember_session(request * 200 + number)
    keep_frame()


for request in range(1000):
    handle(request)
    time.sleep(0.002)
