"""Many real spark-submit calls from one JVM, for tests of what Spark asks a manager for."""

import contextlib
import functools
import select
import socket
import subprocess
import tempfile
import zipfile
from pathlib import Path

from harness.servers import LOOPBACK, running, wait_until
from harness.spark import QUICK_JVM, SPARK_3

JAVA_SOURCES = Path(__file__).parent / "java"
_BUILD = tempfile.TemporaryDirectory(prefix="corefit-tests-")


@functools.cache
def applications_jar():
    """Holds the classes Submitter and Idle, which run on both Spark versions."""
    folder = Path(_BUILD.name)
    sources = [JAVA_SOURCES / "Submitter.java", JAVA_SOURCES / "Idle.java"]
    jars = SPARK_3.home / "jars" / "*"
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", folder, *sources], check=True)
    with zipfile.ZipFile(folder / "applications.jar", "w") as jar:
        for path in folder.glob("*.class"):
            jar.write(path, path.name)
    return folder / "applications.jar"


def conf_flags(settings):
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


class Submitter:
    def __init__(self, spark, connection, channel, log_path):
        self.spark = spark
        self.log_path = log_path
        self._connection = connection
        self._channel = channel

    def start(self, *arguments):
        print(*arguments, sep="\t", file=self._channel, flush=True)

    def finish(self):
        """Waits for the started submission. Returns what it threw, or an empty text."""
        answer = self._channel.readline()
        assert answer, self.log_path.read_text()[-6000:]
        return answer.strip()

    def submit(self, *arguments):
        self.start(*arguments)
        return self.finish()

    def wait_until(self, condition, what):
        """Gives up as soon as the started submission ends."""

        def holds():
            ended, _, _ = select.select([self._connection], [], [], 0)
            assert not ended, f"the submission ended before {what}"
            return condition()

        return wait_until(holds, what, timeout_s=300)

    @contextlib.contextmanager
    def idling(self, folder, *flags, main=None, arguments=()):
        """Runs Idle, or a `main` file like it, for the length of the block."""
        release = folder / "release"
        main = [main] if main else ["--class", "Idle", f"local://{applications_jar()}"]
        no_wait = {"spark.scheduler.minRegisteredResourcesRatio": 0, "spark.ui.enabled": "false"}
        self.start(*conf_flags(no_wait), *flags, *main, release, *arguments)
        try:
            yield
        finally:
            release.touch()
            error = self.finish()
            assert not error, error


@contextlib.contextmanager
def submitter(spark, folder, **environment):
    with socket.create_server((LOOPBACK, 0)) as server:
        server.settimeout(300)
        command = [spark.home / "bin" / "spark-submit", "--driver-java-options", QUICK_JVM]
        command += ["--driver-class-path", applications_jar(), "--class", "Submitter"]
        command += [applications_jar(), server.getsockname()[1]]
        log_path = folder / "submitter.log"
        with running(command, log_path, cwd=folder, env=spark.environment(**environment)):
            connection, _ = server.accept()
            connection.settimeout(300)
            with connection, connection.makefile("rw", encoding="utf-8") as channel:
                yield Submitter(spark, connection, channel, log_path)
