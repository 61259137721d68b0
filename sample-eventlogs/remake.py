"""Records the logs in this folder again. Run `make samples` on a quiet machine."""

import tempfile
from pathlib import Path

from harness.contexts import ONE_EXECUTOR, run_contexts
from harness.scrub import PLAIN_LOG, scrub
from harness.spark import AGENT_CONF, SPARK_3, SPARK_4, WORKLOADS
from harness.watchdog import watchdog

SAMPLES = Path(__file__).parent

with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    conf = {**PLAIN_LOG, "spark.executor.memory": "2g"}
    for name, spark, more in [("demo", SPARK_4, AGENT_CONF), ("demo-without-agent", SPARK_3, {})]:
        run = spark.submit(folder / name, WORKLOADS / "demo.py", conf={**conf, **more})
        scrub(run.event_log, SAMPLES / name)

    conf = {**PLAIN_LOG, "spark.executor.memory": "512m", "spark.app.name": "growing"}
    cases = {"killed": {"conf": conf, "steps": [["total"], ["grow_until_killed"]]}}
    with watchdog(limit_mib=512 + 384):
        killed = run_contexts(SPARK_3, folder / "killed", cases, master=ONE_EXECUTOR)["killed"]
    scrub(next(killed.events.glob("app-*")), SAMPLES / "killed-for-memory")
