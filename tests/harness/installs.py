"""Installs corefit as a user would, and follows the first steps with it."""

import json
import os
import subprocess
import sys

from harness.spark import QUICK_JVM

JOB = """from pyspark import SparkContext
with SparkContext() as spark:
    assert spark.range(1000, numSlices=3).count() == 1000
"""


def pip_install(folder, requirement):
    """Makes a virtual environment in `folder`, and returns its folder of commands."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", requirement], check=True)
    return folder / "bin"


def measure_and_analyze(spark, folder, commands, submit_flags="$(corefit agent)", defaults=""):
    """Runs a job of three tasks from a shell in `folder`. Returns the run and the raw event log."""
    events, conf = folder / "events", folder / "conf"
    events.mkdir(parents=True)
    conf.mkdir()
    (conf / "spark-defaults.conf").write_text(
        f"spark.master local[1]\nspark.ui.enabled false\nspark.eventLog.dir {events.as_uri()}\n"
        "spark.eventLog.compress false\nspark.eventLog.rolling.enabled false\n"
        f"spark.driver.extraJavaOptions {QUICK_JVM}\n{defaults}"
    )
    (folder / "job.py").write_text(JOB)
    path = os.pathsep.join([str(commands), str(spark.home / "bin"), os.environ["PATH"]])
    script = f"spark-submit {submit_flags} job.py >&2 && corefit analyze events --format json"
    done = subprocess.run(
        ["sh", "-c", script],
        cwd=folder,
        env=spark.environment(PATH=path, SPARK_CONF_DIR=conf),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    (run,) = json.loads(done.stdout)["runs"]
    (log,) = events.glob("[!.]*")
    return run, log.read_text()
