"""own_stacks.py LIBRARY COUNT: allocates under COUNT random stacks, and prints what they were.

Each block has a size of its own. The output maps that to Python's own view of the stack,
innermost first, with the library's call_back where that lies between two frames.
"""

import asyncio
import contextlib
import ctypes
import json
import os
import random
import sys
import threading

FIRST_SIZE = 5000
THREADS = 4

library = ctypes.CDLL(sys.argv[1])
seen = {}
kept = [None] * int(sys.argv[2])


def stack_from(frame):
    stack = []
    while frame:
        code = frame.f_code
        stack.append([getattr(code, "co_qualname", code.co_name), code.co_filename,
                      frame.f_lineno])
        if code.co_name == "called_back":
            stack.append("call_back")
        frame = frame.f_back
    return stack


def note(size):
    seen[size] = stack_from(sys._getframe(1))
    return size


def allocate(size):
    if size % 2:
        library.make_buffer(note(size))
    else:
        kept[size - FIRST_SIZE] = bytearray(note(size) - 1)


class Walk:
    """Goes down through random kinds of call, and allocates at the bottom."""

    def __init__(self, size):
        self.size = size
        self.random = random.Random(size)
        self.steps = self.random.randrange(9)
        self.has_loop = False

    def __call__(self):
        self.steps -= 1
        if self.steps >= 0:
            self.random.choice(WAYS)(self)
        else:
            allocate(self.size)


def plain(walk):
    Walk.__call__(walk)


def over_several_lines(walk):
    return max(
        1,
        walk() or 2,
        3,
    )


def comprehension(walk):
    return [walk()
            for _ in range(1)]


def generator(walk):
    def inner():
        yield 1
        yield walk()

    def outer():
        yield from inner()

    for _ in outer():
        pass


def thrown_into(walk):
    def catcher():
        try:
            yield
        except KeyError:
            yield walk()

    running = catcher()
    next(running)
    running.throw(KeyError)


def coroutine(walk):
    async def inner():
        await asyncio.sleep(0)
        walk()

    async def outer():
        await inner()

    if walk.has_loop or walk.size % 8:
        running = outer()
        with contextlib.suppress(StopIteration):
            while True:
                running.send(None)
    else:
        walk.has_loop = True
        asyncio.run(outer())


def sort_key(walk):
    sorted([0], key=lambda _: walk())


class Members:
    def __init__(self, walk=None):
        if walk:
            walk()

    def __getitem__(self, walk):
        walk()

    @property
    def value(self):
        self.walk()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.walk()


def constructor(walk):
    Members(walk)


def subscript(walk):
    Members()[walk]


def attribute(walk):
    members = Members()
    members.walk = walk
    return members.value


def leaving(walk):
    with Members() as members:
        members.walk = walk


class Doomed:
    def __del__(self):
        self.walk()


def finalizer(walk):
    Doomed().walk = walk


def handler(walk):
    try:
        raise ValueError
    except ValueError:
        pass
    finally:
        walk()


def class_body(walk):
    class Local:
        walk()


def native(walk):
    def called_back():
        walk()

    library.call_back(ctypes.CFUNCTYPE(None)(called_back))


def short_lived(walk):
    """The code dies at once, and the next such code is likely to get its address."""
    name = walk.random.choice(["made", "größe", "名前", "𠀀"]) + str(walk.size)
    source = "\n" * walk.random.randrange(400) + f"def {name}():\n walk()\n{name}()"
    names = {"walk": walk}
    exec(compile(source, f"<{name}>", "exec"), names)
    names.clear()


# Its line table takes several notes, and has long steps in both directions.
exec("def long(walk):\n n = walk.random.randrange(3000)\n for last in False, True:\n" + "".join(
    f"  if last and n == {n}: return walk()\n" + "\n" * (300 * (n % 500 == 0))
    for n in range(3000)))

WAYS = [plain, over_several_lines, comprehension, generator, thrown_into, coroutine, sort_key,
        constructor, subscript, attribute, leaving, finalizer, handler, class_body, native,
        short_lived, globals()["long"]]


def work(part):
    for size in range(FIRST_SIZE + part, FIRST_SIZE + int(sys.argv[2]), THREADS):
        Walk(size)()


threads = [threading.Thread(target=work, args=[part]) for part in range(1, THREADS)]
for thread in threads:
    thread.start()
work(0)
for thread in threads:
    thread.join()
print(json.dumps(seen), flush=True)
# Freeing the blocks would double the events that the test must read.
os._exit(0)
