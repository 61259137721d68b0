"""Spark as installed by `make spark`."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from harness.product import AGENT_JAR, ROOT, TOOLS
from harness.servers import LOOPBACK, running

WORKLOADS = ROOT / "tests" / "workloads"
AGENT_CONF = {"spark.jars": AGENT_JAR, "spark.plugins": "corefit.CorefitPlugin"}
JAVA_WORKLOADS = ROOT / "target" / "workloads.jar"
# Halves the CPU that a short-lived JVM takes. For JVMs whose speed is not what is measured.
QUICK_JVM = "-XX:TieredStopAtLevel=1"
QUICK_CONF = {
    "spark.driver.extraJavaOptions": QUICK_JVM,
    "spark.executor.extraJavaOptions": QUICK_JVM,
}


@dataclass(frozen=True)
class Run:
    """One finished spark-submit."""

    folder: Path
    exit_code: int
    output: str

    @property
    def event_log(self):
        (log,) = [path for path in (self.folder / "events").iterdir() if path.name[0] != "."]
        return log


@dataclass(frozen=True)
class Spark:
    version: str
    java_home: str | None = None
    python: str = sys.executable

    def __str__(self):
        return self.version

    @property
    def home(self):
        return TOOLS / f"spark-{self.version}" / "pyspark"

    def environment(self, **more):
        return {
            **os.environ,
            **({"JAVA_HOME": self.java_home} if self.java_home else {}),
            "SPARK_HOME": str(self.home),
            "SPARK_SCALA_VERSION": "2.13" if self.version >= "4" else "2.12",
            "SPARK_LOCAL_IP": LOOPBACK,
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "PYSPARK_PYTHON": self.python,
            **{name: str(value) for name, value in more.items()},
        }

    def started(
        self, folder, *arguments, master="local-cluster[1,1,2048]", conf=None, env=None, launcher=()
    ):
        """A context manager for spark-submit running in `folder`, with the event log on."""
        (folder / "events").mkdir(parents=True, exist_ok=True)
        settings = {
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": (folder / "events").as_uri(),
            "spark.ui.enabled": "false",
            **(conf or {}),
        }
        command = [*launcher, self.home / "bin" / "spark-submit", "--master", master]
        for key, value in settings.items():
            command += ["--conf", f"{key}={value}"]
        environment = self.environment(**(env or {}))
        return running([*command, *arguments], folder / "submit.log", cwd=folder, env=environment)

    def submit(self, folder, *arguments, check=True, timeout_s=600, **options):
        """Runs it to its end."""
        with self.started(folder, *arguments, **options) as process:
            process.wait(timeout_s)
        run = Run(folder, process.returncode, (folder / "submit.log").read_text(errors="replace"))
        assert run.exit_code == 0 or not check, run.output[-6000:]
        return run


SPARK_3 = Spark("3.5.10")
SPARK_4 = Spark("4.3.0")
SPARKS = [SPARK_3, SPARK_4]
