"""What `make demo` runs."""

import shutil

from harness.product import ROOT, corefit_output
from harness.spark import AGENT_CONF, SPARK_4, WORKLOADS

folder = ROOT / "target" / "demo"
shutil.rmtree(folder, ignore_errors=True)
print(f"Running tests/workloads/demo.py on Spark {SPARK_4} with the agent...", flush=True)
conf = {**AGENT_CONF, "spark.executor.memory": "2g"}
log = SPARK_4.submit(folder, WORKLOADS / "demo.py", conf=conf).event_log.relative_to(ROOT)
print(f"\n$ dist/corefit analyze {log}")
print(corefit_output("analyze", log, cwd=ROOT), end="")
