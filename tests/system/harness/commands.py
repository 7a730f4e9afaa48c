"""One way to call each command that reads a finished trace."""

from .paths import DECODER

OUTPUT = "result.out"
COMMANDS = {
    "report": ["report", "{}"],
    "report --json": ["report", "--json", "{}"],
    "events": ["events", "--last", "50", "{}"],
    "address": ["address", "{}", "0x1000"],
    "modules": ["modules", "{}"],
    "ledger": ["ledger", "{}"],
    "timeline": ["timeline", "{}"],
    "growth": ["growth", "{}"],
    "diff": ["diff", "{}", "--from", "mark:threads", "--to", "end"],
    "check": ["check", "--max-peak", "1G", "{}"],
    "map": ["map", "{}"],
    "map -o": ["map", "{}", "-o", "result.png"],
    "html": ["html", "{}", "-o", OUTPUT],
    **{f"export {name}": ["export", "--format", name, "{}", "-o", OUTPUT]
       for name in ("pprof", "folded", "massif", "heaptrack", "csv")},
    "leaks": ["leaks", "{}"],
    "retainers": ["retainers", "{}"],
    "image": ["image", "{}", "-o", OUTPUT],
    "pack": ["pack", "{}", "-o", OUTPUT],
    "pack --slim": ["pack", "--slim", "{}", "-o", OUTPUT],
}


def command_line(name, trace, decoder=DECODER):
    return [decoder, *(word.format(trace) for word in COMMANDS[name])]
