"""Build nested records, round-trip them through JSON, group and sort them."""
import json


def record(i: int, depth: int) -> dict[str, object]:
    r: dict[str, object] = {"id": i, "name": "item-%d" % i,
                            "tags": ["t%d" % (i * k % 97) for k in range(4)], "w": i * 0.25}
    if depth:
        r["kids"] = [record(i * 3 + k, depth - 1) for k in range(2)]
    return r


total = 0
for rnd in range(4):
    back = json.loads(json.dumps([record(rnd * 1000 + i, 3) for i in range(500)]))
    groups: dict[str, list[str]] = {}
    for r in back:
        groups.setdefault(r["tags"][1], []).append(r["name"].upper())
    total += sum(len(sorted(v)) for v in groups.values()) + len(json.dumps(back[:60], indent=1))
print(total)
