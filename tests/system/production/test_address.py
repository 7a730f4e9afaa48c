"""`heapscribe address`."""

import random
import signal

import pytest

from harness import decode, decode_json, events, functions

from .support import program


def history(trace, address, *flags):
    return decode_json("address", *flags, trace, hex(address))


def misplaced(trace, scenario, **options):
    traced = trace([program("misplaced.c", "-w"), scenario], **options)
    return traced, int(traced.stdout, 16)


def all_blocks(log):
    """(address, size, allocated, freed) of each heap block, in the order of their frees."""
    live, ended = {}, []
    for event in log:
        call = (event["time_us"], event["tid"], event.get("function"))
        if event["kind"] in ("free", "reallocate"):
            ended.append((*live.pop(event.get("old_address", event["address"])), call))
        if event["kind"] in ("allocate", "reallocate"):
            live[event["address"]] = (int(event["address"], 16), event["size"], call)
    return ended + [(*block, None) for block in live.values()]


def as_tuple(block):
    def call(made):
        return made and (made["time_us"], made["tid"], made["function"])
    return int(block["address"], 16), block["size"], call(block["allocated"]), call(block["freed"])


def distance(block, address):
    return block[0] - address if address < block[0] else address - block[0] - block[1]


@pytest.mark.parametrize("seed", [pytest.param(1, marks=pytest.mark.slow), 2])
def test_it_agrees_with_a_search_of_the_events(trace, seed):
    traced = trace([program("seeded.c"), seed, 1500, seed, 200])
    blocks = all_blocks(events(traced.trace, "--no-stacks"))
    dice = random.Random(seed)
    for start, size, *_ in dice.sample(blocks, 12):
        address = start + dice.choice([0, -1, size - 1, size, size + 7, dice.randrange(size)])
        answer = history(traced.trace, address)
        covering = [block for block in reversed(blocks) if 0 <= address - block[0] < block[1]]
        assert [as_tuple(block) for block in answer["blocks"]] == covering
        assert [as_tuple(block) for block in history(traced.trace, address, "--top", 2)["blocks"]
                ] == covering[:2]

        others = [distance(block, address) for block in blocks
                  if not 0 <= address - block[0] < block[1]]
        is_live = covering and not covering[0][3]
        assert [block["distance"] for block in answer["neighbours"][:1]] == (
            [] if is_live else [min(others)])


def test_it_names_who_freed_a_dangling_pointer(trace):
    traced = trace([program("dangling.cpp")], status=-signal.SIGSEGV,
                   env={"HEAPSCRIBE_FREE_DEPTH": 8})
    address = int(traced.stdout, 16) + 8
    block = history(traced.trace, address)["blocks"][0]
    assert (block["size"], block["offset"], block["freed"]["tid"]) == (104, 8, traced.pid)
    assert "open_session" in functions(block["allocated"])
    assert block["freed"]["function"] == "delete" and "on_timeout" in functions(block["freed"])
    text = decode("address", traced.trace, hex(address)).stdout
    assert "8 bytes into a freed block of 104 bytes" in text and "on_timeout" in text


def test_an_address_just_outside_names_the_neighbour(trace):
    traced, start = misplaced(trace, "alone")
    for address, words in [(start + 1000, "0 bytes past the end of"), (start - 3, "3 bytes before"),
                           (start + 1001, "1 byte past the end of")]:
        assert f"{words} a live block of 1,000 bytes at {start:#x}" in decode(
            "address", traced.trace, f"{address:016X}").stdout
    assert functions(history(traced.trace, start - 3)["neighbours"][0]["allocated"])[0] == "alone"


def test_text_folds_the_blocks_that_have_the_same_stacks(trace):
    traced, address = misplaced(trace, "reused")
    text = decode("address", traced.trace, hex(address)).stdout
    assert "has been in 1,000 blocks" in text and "and 998 older ones" in text
    assert text.count("The start of") == 2


def test_a_second_free_is_shown(trace):
    traced, address = misplaced(trace, "freed_twice", status=-signal.SIGABRT)
    [block] = history(traced.trace, address)["blocks"]
    assert block["freed_again"]["stack"][0]["line"] == block["freed"]["stack"][0]["line"] + 1


def test_pools_and_mappings_count(trace):
    traced, address = misplaced(trace, "in_a_pool")
    answer = history(traced.trace, address)
    assert [(block["kind"], block["offset"]) for block in answer["blocks"]] == [("pool", 6)]
    assert [block["freed"]["function"] for block in answer["mappings"]] == ["munmap"]


def test_a_child_knows_where_an_inherited_block_came_from(trace):
    traced, address = misplaced(trace, "freed_by_a_child")
    answers = [history(path, address) for path in traced.traces]
    [block] = next(answer["blocks"] for answer in answers if answer["process"]["forked"])
    assert block["inherited"] and block["freed"] and block["allocated"]["tid"] is None
    assert functions(block["allocated"])[0] == "freed_by_a_child"


def test_an_address_outside_the_heap_is_said_to_be(trace):
    traced, address = misplaced(trace, "in_the_program")
    assert history(traced.trace, address)["module"].endswith("/misplaced")
    assert "in no block" in decode("address", traced.trace, "0").stdout


@pytest.mark.parametrize("word", ["", "0x", "main", "0x12 3", "+5", "1" * 17])
def test_what_is_no_address_is_refused(word):
    assert "is not an address" in decode("address", "absent.hst", word, status=2).stderr
