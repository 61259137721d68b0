"""Hadoop's minicluster: a real ResourceManager and one real NodeManager."""

import contextlib
import json
import os
import shutil
import signal
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from harness.product import TOOLS
from harness.servers import LOOPBACK, free_port, running, wait_until
from harness.spark import QUICK_JVM
from harness.submitter import JAVA_SOURCES

NODE_MIB = 65536
NODE_VCORES = 32
ADDRESSES = ["address", "scheduler.address", "resource-tracker.address", "admin.address"]
ADDRESSES += ["webapp.address"]


def write_hadoop_xml(path, settings):
    properties = "".join(
        f"  <property><name>{key}</name><value>{escape(str(value))}</value></property>\n"
        for key, value in settings.items()
    )
    path.write_text(f"<configuration>\n{properties}</configuration>\n")


@dataclass(frozen=True)
class Yarn:
    folder: Path
    addresses: dict

    @property
    def conf_folder(self):
        return self.folder / "conf"

    def spark_conf(self, spark):
        """What Spark needs to run here, with or without HADOOP_CONF_DIR naming `conf_folder`."""
        variables = {"SPARK_LOCAL_IP": LOOPBACK, "SPARK_LOCAL_HOSTNAME": "localhost"}
        return {
            "spark.master": "yarn",
            "spark.yarn.jars": f"local:{spark.home}/jars/*",
            "spark.yarn.stagingDir": (self.folder / "staging").as_uri(),
            "spark.yarn.maxAppAttempts": 1,
            "spark.yarn.report.interval": "200ms",
            **{f"spark.hadoop.{key}": value for key, value in self.addresses.items()},
            **{f"spark.yarn.appMasterEnv.{key}": value for key, value in variables.items()},
            **{f"spark.executorEnv.{key}": value for key, value in variables.items()},
        }

    def get(self, path):
        """Asks the web service behind the ResourceManager's pages."""
        address = self.addresses["yarn.resourcemanager.webapp.address"]
        request = urllib.request.Request(
            f"http://{address}/ws/v1/cluster/{path}", headers={"Accept": "application/json"}
        )
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)

    def application(self, name):
        applications = self.get("apps")["apps"].get("app", [])
        return next((one for one in applications if one["name"] == name), None)

    def containers(self, application):
        """The memory and vcores of each live container, the application master's first."""
        attempt = application["id"].replace("application", "appattempt") + "_000001"
        listing = self.get(f"apps/{application['id']}/appattempts/{attempt}/containers")
        containers = sorted(listing["container"], key=lambda one: one["containerId"])
        return [(int(one["allocatedMB"]), int(one["allocatedVCores"])) for one in containers]

    def _end_containers(self):
        """Each has a session of its own, and so would outlive its NodeManager."""
        for path in self.folder.rglob("container_*.pid"):
            with contextlib.suppress(OSError, ValueError):
                pid = int(path.read_text())
                if Path(f"/proc/{pid}/cwd").resolve().is_relative_to(self.folder):
                    os.killpg(pid, signal.SIGKILL)


@contextlib.contextmanager
def yarn_cluster(folder, yarn_site=None, capacity_scheduler=None, fair_scheduler=None):
    """The two dicts add to the files of those names. `fair_scheduler` is that file's text."""
    addresses = {f"yarn.resourcemanager.{name}": f"{LOOPBACK}:{free_port()}" for name in ADDRESSES}
    cluster = Yarn(folder, addresses)
    cluster.conf_folder.mkdir()
    site = {
        **addresses,
        "yarn.minicluster.fixed.ports": "true",
        "yarn.minicluster.yarn.nodemanager.resource.memory-mb": NODE_MIB,
        "yarn.nodemanager.resource.memory-mb": NODE_MIB,
        "yarn.nodemanager.resource.cpu-vcores": NODE_VCORES,
        "yarn.nodemanager.hostname": LOOPBACK,
        "yarn.nodemanager.bind-host": LOOPBACK,
        "yarn.resourcemanager.bind-host": LOOPBACK,
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
        **(yarn_site or {}),
    }
    queues = {
        "yarn.scheduler.capacity.root.queues": "default",
        "yarn.scheduler.capacity.root.default.capacity": 100,
        "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
        **(capacity_scheduler or {}),
    }
    write_hadoop_xml(cluster.conf_folder / "yarn-site.xml", site)
    write_hadoop_xml(cluster.conf_folder / "capacity-scheduler.xml", queues)
    if fair_scheduler:
        (cluster.conf_folder / "fair-scheduler.xml").write_text(fair_scheduler)
    command = ["java", QUICK_JVM, "--add-opens=java.base/java.lang=ALL-UNNAMED"]
    command += [f"-Djava.io.tmpdir={folder}", f"-Dtest.build.data={folder}"]
    command += ["-cp", f"{cluster.conf_folder}:{TOOLS / 'hadoop' / 'lib' / '*'}"]
    command += [JAVA_SOURCES / "MiniYarn.java", folder / "ready"]
    log_path = folder / "yarn.log"
    java_home = Path(shutil.which("java")).resolve().parents[1]
    environment = {"JAVA_HOME": str(java_home), **os.environ}
    try:
        with running(command, log_path, cwd=folder, env=environment) as process:
            wait_until(lambda: (folder / "ready").exists() or process.poll(), "YARN", 300)
            assert process.poll() is None, log_path.read_text()[-6000:]
            yield cluster
    finally:
        cluster._end_containers()
