"""A traced program that does just what a test tells it to."""

import contextlib
import subprocess

from harness import compile_program, events, report


def program(source, *flags, **options):
    return compile_program(f"production/{source}", *flags, **options)


def marks(trace):
    return [event["name"] for event in events(trace) if event["kind"] == "mark"]


class Puppet:
    def __init__(self, process, folder):
        self.process = process
        self.pid = process.pid
        assert process.stdout.readline() == b"ok\n"
        self.trace = next(folder.glob("*.hst"), None)

    def do(self, *lines):
        for line in lines:
            self.process.stdin.write(line.encode() + b"\n")
            self.process.stdin.flush()
            assert self.process.stdout.readline() == b"ok\n"

    def finish(self):
        """Lets it exit, and gives what it wrote to stderr."""
        _, stderr = self.process.communicate()
        assert self.process.returncode == 0
        return stderr.decode()

    def report(self):
        return report(self.trace)


@contextlib.contextmanager
def puppet_of(tracer, under=(), **settings):
    folder = tracer.new_folder()
    with tracer.start([*under, program("puppet.c")], cwd=folder, stdin=subprocess.PIPE,
                      **settings) as process:
        yield Puppet(process, folder)
