"""Times `corefit fleet` over 1,000 and 10,000 logs of 2 MB, and checks the targets.

The logs are copies of one real run with the agent, each with an id and a start of its own, ten to
a job. Each is a rolling folder whose second part is a hard link, so that all are read from the page
cache, as the single log is. They are kept in target/bench. Exits with 1 if a target is missed.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.product import BINARY, ROOT
from harness.spark import AGENT_CONF, QUICK_CONF, SPARK_3

FOLDER = ROOT / "target" / "bench" / "fleet"
FEW, MANY = 1_000, 10_000
RUNS_PER_JOB = 10
ROUNDS = 21
# About 2 MB of events.
JOB = """from pyspark.sql import SparkSession
spark = SparkSession.builder.config("spark.sql.adaptive.enabled", "false").getOrCreate()
spark.conf.set("spark.sql.shuffle.partitions", 38)
for _ in range(4):
    rows = spark.range(0, 100_000, numPartitions=38).selectExpr("id % 2000 as key")
    rows.groupBy("key").count().write.format("noop").mode("append").save()
spark.stop()
"""


def write_logs():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    (FOLDER / "job.py").write_text(JOB)
    conf = {**AGENT_CONF, **QUICK_CONF, "spark.app.name": "JOB-NAME"}
    real = SPARK_3.submit(FOLDER, "job.py", master="local[2]", conf=conf).event_log.read_bytes()
    start = re.search(rb'"App Name":"JOB-NAME","App ID":"[^"]*","Timestamp":(\d+)', real)
    cut = real.index(b"\n", start.end()) + 1
    (FOLDER / "rest").write_bytes(real[cut:])
    for copy in range(MANY):
        app_id = f"local-{copy}"
        folder = FOLDER / "logs" / str(copy // FEW) / f"eventlog_v2_{app_id}"
        folder.mkdir(parents=True)
        own = f'"App Name":"job {copy // RUNS_PER_JOB}","App ID":"{app_id}","Timestamp":'
        own += str(int(start[1]) - copy % RUNS_PER_JOB)
        first = real[: start.start()] + own.encode() + real[start.end() : cut]
        (folder / f"events_1_{app_id}").write_bytes(first)
        (folder / f"events_2_{app_id}").hardlink_to(FOLDER / "rest")
        (folder / f"appstatus_{app_id}").touch()
    (FOLDER / "complete").touch()
    os.sync()


def measure(*arguments, cores=None):
    """Returns the seconds, the peak MiB, the cores kept busy and stdout."""
    with tempfile.NamedTemporaryFile("r") as figures:
        command = ["time", "--format=%M %U %S", f"--output={figures.name}", BINARY, *arguments]
        pin = cores and (lambda: os.sched_setaffinity(0, cores))
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=True, preexec_fn=pin)
        seconds = time.perf_counter() - began
        kib, user, system = map(float, figures.read().split())
    return seconds, kib / 1024, (user + system) / seconds, done.stdout


def megabytes(log):
    return sum(part.stat().st_size for part in log.iterdir()) / 1e6


def lengthened(log, folder):
    """The same events a hundred times over, beside which the costs of each log vanish."""
    (first,) = log.glob("events_1_*")
    (folder / "events_1_long").hardlink_to(first)
    for part in range(2, 102):
        (folder / f"events_{part}_long").hardlink_to(FOLDER / "rest")
    return folder


def rate_on_one_core(log):
    """The MB/s of `corefit analyze`, less the time that a process takes to start."""
    alone = {min(os.sched_getaffinity(0))}
    seconds = statistics.median(
        measure("analyze", log, "--manager", "kubernetes", cores=alone)[0]
        - measure("--version", cores=alone)[0]
        for _ in range(ROUNDS)
    )
    rate = megabytes(log) / seconds
    print(f"one log of {megabytes(log):.2f} MB on one core, median of {ROUNDS}: {rate:.0f} MB/s")
    return rate


def passes(logs, count):
    """A first pass, and an unchanged second one."""
    with tempfile.TemporaryDirectory(dir=FOLDER) as cache:
        flags = ["--cache", cache, "--manager", "kubernetes", "--format", "json"]
        first, second = [measure("fleet", logs, *flags) for _ in range(2)]
        stored_kb = sum(it.stat().st_size for it in Path(cache).glob("summaries/*/*")) / count / 1e3
    jobs = json.loads(first[3])["jobs"]
    assert [job["run_count"] for job in jobs] == [RUNS_PER_JOB] * (count // RUNS_PER_JOB)
    assert second[3] == first[3]
    for name, (seconds, mib, busy, _) in [("first", first), ("second", second)]:
        print(f"{count:6,} logs, {name:6} pass {seconds:6.2f} s {mib:6.1f} MiB {busy:4.1f} cores")
    print(f"{stored_kb:.1f} kB stored for each log")
    return first, second


def main():
    if not (FOLDER / "complete").exists():
        write_logs()
    cores = os.sched_getaffinity(0)
    one = FOLDER / "logs" / "0" / "eventlog_v2_local-0"
    print(f"{len(cores)} cores")
    single_rate = rate_on_one_core(one)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        long_rate = rate_on_one_core(lengthened(one, Path(folder)))
    few, _ = passes(FOLDER / "logs" / "0", FEW)
    many, again = passes(FOLDER / "logs", MANY)

    rate = MANY * megabytes(one) / many[0] / len(cores)
    print(f"{rate:.0f} MB/s on each core, {rate / long_rate:.2f} of the rate on the long log")
    targets = [
        ("each core / single log", rate / single_rate, 0.7, float("inf")),
        ("peak MiB", max(many[1], again[1]), 0, 256),
        ("second pass, s", again[0], 0, 2),
        ("10,000 / 1,000", many[0] / few[0], 0, 12),
    ]
    for name, figure, least, most in targets:
        bound = f"at least {least}" if least else f"at most {most}"
        print(f"{name:24} {figure:6.2f}  {bound}: {'met' if least <= figure <= most else 'MISSED'}")
    return all(least <= figure <= most for _, figure, least, most in targets)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
