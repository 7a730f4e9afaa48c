"""In a process that HEAPSCRIBE_ONLY excludes, the library only passes calls on."""

import pytest

from .guests import system_calls, unharmed
from .support import plugin, program

DEMANDING_SETTINGS = {"snapshot": "exit", "signal": "USR2"}


@pytest.mark.parametrize("launcher", [[], ["env"]], ids=["first process", "after a traced one"])
def test_it_has_no_descriptor_handler_or_shared_memory_of_ours(tracer, launcher):
    traced = unharmed(tracer, [*launcher, program("excluded.c"), "print_state"], only="env",
                      **DEMANDING_SETTINGS)
    assert f"SigCgt:\t{0:016}\n" in traced.stdout
    assert len(traced.traces) == len(launcher)


def calls_from_main_on(tracer, is_traced):
    variables = {f"HEAPSCRIBE_{name.upper()}": value
                 for name, value in {"only": "other", **DEMANDING_SETTINGS}.items()}
    # The calls that set up a second arena depend on the address that it gets.
    command = ["env", "MALLOC_ARENA_MAX=1", program("excluded.c"), "use_every_hook",
               plugin("alpha")]
    threads = system_calls(tracer.new_folder(), command, is_traced=is_traced, env=variables)
    from_main = (calls[calls.index("chdir"):] if "chdir" in calls else calls for calls in threads)
    # Whether a join has to wait is a matter of timing.
    return sorted([call for call in calls if call != "futex"] for calls in from_main)


def test_it_makes_no_system_call_of_ours_once_it_has_started(tracer):
    untraced = calls_from_main_on(tracer, is_traced=False)
    assert len(untraced) == 3
    assert calls_from_main_on(tracer, is_traced=True) == untraced
