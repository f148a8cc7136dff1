"""The server that the burst benchmarks put in a cgroup. It reads its arrivals from stdin and prints their latencies.

Each request burns 5 ms of its thread's CPU time. Latency runs from the scheduled arrival, so a queue counts.
"""

import hashlib
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

REQUEST_CPU_S = 0.005
BLOCK = bytes(16_384)
"""Large enough for hashlib to let other threads run."""


def serve(arrival):
    time.sleep(max(0, arrival - time.monotonic()))
    done = time.thread_time() + REQUEST_CPU_S
    while time.thread_time() < done:
        hashlib.sha512(BLOCK)
    return time.monotonic() - arrival


def longest_stall(until):
    longest, last = 0.0, time.monotonic()
    while last < until:
        now = time.monotonic()
        longest, last = max(longest, now - last), now
    return longest


if __name__ == "__main__":
    print("ready", flush=True)
    job = json.loads(sys.stdin.readline())
    if "spin_until" in job:
        print(longest_stall(job["spin_until"]))
    elif job["threads"] == 1:
        print(json.dumps([serve(arrival) for arrival in job["arrivals"]]))
    else:
        with ThreadPoolExecutor(job["threads"]) as pool:
            print(json.dumps(list(pool.map(serve, job["arrivals"]))))
