#!/usr/bin/env python3
"""Writes the made-up traces in the folder above, and their answers in expected.json.

It shares no code with the Rust crates, and takes its answers from the records, not from the files.
"""

import itertools
import json
import struct
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EPOCH = 1_700_000_000_000_000_001  # past 2^53 and odd, so that a float cannot hold it
files = []


def timeline(count, step, start=EPOCH):
    """Records at uneven steps, of which every seventh is 0."""
    times = itertools.accumulate((n * 3 % 7 * step for n in range(1, count)), initial=start)
    return [(time, n * n % 97) for n, time in zip(range(count), times)]


def answers(records, **header):
    times = [time for time, _ in records]
    steps = [later - earlier for earlier, later in zip(times, times[1:])]
    probes = [times[0] - 1, times[len(times) // 2], times[-1] - 1, times[-1] + 1] if times else []

    def at_or_before(probe):
        return max((n for n, time in enumerate(times) if time <= probe), default=None)

    return header | {
        "records": len(records),
        "first": records[0] if records else None,
        "last": records[-1] if records else None,
        "min_time": min(times, default=None),
        "max_time": max(times, default=None),
        "backward_steps": sum(step < 0 for step in steps),
        "equal_steps": steps.count(0),
        "id_sum": sum(context for _, context in records),
        "lookups": [{"time": probe, "at_or_before": at_or_before(probe)} for probe in probes],
    }


def save(path, data, format, ranks, **header):
    (ROOT / path).parent.mkdir(exist_ok=True)
    (ROOT / path).write_bytes(data)
    about = {"path": path, "size": len(data), "format": format, "rank_count": len(ranks)}
    files.append(about | header | {"ranks": ranks})


def hpctrace(process, thread, flags, records):
    """Flags of None make version 1.00, with the older kind of name."""
    version, generation = ("01.00", "") if flags is None else ("01.01", "-0")
    data = f"HPCRUN-trace______{version}b".encode()
    data += b"" if flags is None else struct.pack(">Q", flags)
    for time, context in records:
        data += struct.pack(">QI", time, context)
        data += struct.pack(">I", context + 1000) if flags and flags & 1 else b""
    rank = answers(records, version=version, flags=flags)
    name = f"my-app-{process:06}-{thread:03}-7f0a0101-4242{generation}.hpctrace"
    save(f"run/{name}", data, "hpctrace", [rank])
    return data, {"process": process, "thread": thread} | rank


def merged(path, members):
    index, ranks, offset = struct.pack(">ii", 3, len(members)), [], 8 + 16 * len(members)
    for data, rank in members:
        index += struct.pack(">iiQ", rank["process"], rank["thread"], offset)
        ranks.append({"offset": offset} | rank)
        offset += len(data)
    body = b"".join(data for data, _ in members)
    save(path, index + body + struct.pack(">Q", 0xFFFFFFFFDEADF00D), "mt", ranks, type=3)


def database(path, minor, stride, timelines):
    """Stores the record arrays in the reverse of the table's order."""
    first = 64 + stride * len(timelines)
    table, body, ranks = b"", b"", []
    for profile, records in reversed(list(enumerate(timelines, 1))):
        start = first + len(body)
        body += b"".join(struct.pack("<QI", *record) for record in records)
        row = struct.pack("<I4xQQ", profile, start, first + len(body))
        table = row.ljust(stride, b"\xee") + table
        ranks.insert(0, answers(records, profile_index=profile, offset=start))
    times = [time for records in timelines for time, _ in records]
    low, high = min(times) - 5000, max(times)
    data = b"HPCTOOLKITtrce" + struct.pack("<BBQQ", 4, minor, first - 32, 32)
    data += struct.pack("<QIB3xQQ", 64, len(timelines), stride, low, high)
    header = {"version": [4, minor], "header_min_time": low, "header_max_time": high}
    save(path, data + table + body + b"trace.db", "tracedb", ranks, **header)


members = [
    hpctrace(0, 0, 0, timeline(100, 1000)),
    hpctrace(0, 1, 0, []),
    hpctrace(0, 500, 4, timeline(1, 0)),
    hpctrace(1, 0, None, timeline(20, 10, EPOCH // 1000)),
    hpctrace(1, 1, 1, timeline(30, 1000)),
    hpctrace(1, 2, 2, timeline(5, 0)),
    hpctrace(2, 70000, 0, timeline(40, 3_000_000_000)),
]
merged("run.mt", members)
database("run.trace.db", 0, 24, [timeline(50, 1000), [], [], timeline(1, 0), timeline(9, 77)])
database("long-rows.trace.db", 1, 40, [timeline(3, 1000), timeline(4, 10)])
lines = ",\n".join(json.dumps(file) for file in files)
(ROOT / "expected.json").write_text(f'{{"files": [\n{lines}\n]}}\n')
