"""Running the decoder and reading its JSON."""

import json

from .paths import DECODER
from .process import run

SITE_FIGURES = ("allocations", "allocated_bytes", "peak_bytes", "live_bytes", "live_blocks",
                "temporary")


def decode(*arguments, **options):
    """Runs `heapscribe ARGUMENTS`. The options are those of `run`."""
    return run([DECODER, *arguments], **options)


def decode_json(command, *arguments, **options):
    return json.loads(decode(command, "--json", *arguments, **options).stdout)


def events(trace, *arguments, **options):
    lines = decode("events", "--json", *arguments, trace, **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def report(trace, *arguments, **options):
    result = decode("report", "--json", *arguments, trace, **options)
    return Report(json.loads(result.stdout), result.stderr)


def functions(site):
    """The names on a site's stack, innermost first and without C++ parameters; None if unknown."""
    return [frame["function"] and frame["function"].split("(")[0] for frame in site["stack"]]


class Report(dict):
    """The document of `report --json`, and what the decoder said on stderr."""

    def __init__(self, document, warnings=""):
        super().__init__(document)
        self.warnings = warnings
        self.totals = self["totals"]
        self.sites = self["sites"]

    def sites_of(self, function):
        """The sites at which `function` itself allocates."""
        return [site for site in self.sites if functions(site)[:1] == [function]]

    def sites_under(self, function):
        """The sites with `function` anywhere on their stack."""
        return [site for site in self.sites if function in functions(site)]

    def site(self, function):
        """The only site at which `function` allocates."""
        sites = self.sites_of(function)
        assert len(sites) == 1, (f"{len(sites)} sites in {function}, among "
                                 f"{[functions(site)[:3] for site in self.sites[:30]]}")
        return sites[0]

    def allocated_by(self, function):
        """The figures of sites_of(function), added up."""
        return _add_up(self.sites_of(function))

    def allocated_under(self, function):
        """The figures of sites_under(function), added up."""
        return _add_up(self.sites_under(function))


def _add_up(sites):
    """A figure that is not known, as temporaries are in a sampled trace, is left out."""
    return {figure: sum(site[figure] for site in sites) for figure in SITE_FIGURES
            if all(site[figure] is not None for site in sites)}
