"""Writes one event log of each kind named in the arguments, all from one JVM.

Each goes to a folder of its name. Beside it, NAME.json is its text as Spark itself decodes it.
"""

import contextlib
import sys
import time
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext

PLAIN = {"spark.eventLog.compress": "false", "spark.eventLog.rolling.enabled": "false"}


@contextlib.contextmanager
def application(kind, settings, master="local[2]"):
    folder = Path(kind).absolute()
    folder.mkdir()
    conf = SparkConf().setMaster(master).setAppName(kind).set("spark.eventLog.dir", folder.as_uri())
    with SparkContext(conf=conf.setAll(settings.items())) as context:
        yield context
    with open(f"{kind}.json", "wb") as text:
        files, parts = parts_of(folder)
        for index in range(parts.size()):
            stream = history().EventLogFileReader.openEventLog(parts.apply(index).getPath(), files)
            text.write(jvm().org.apache.commons.io.IOUtils.toByteArray(stream))


def jvm():
    return SparkContext._jvm


def history():
    return jvm().org.apache.spark.deploy.history


def parts_of(folder):
    (log,) = folder.glob("[!.]*")
    path = jvm().org.apache.hadoop.fs.Path(log.as_uri())
    files = path.getFileSystem(jvm().org.apache.hadoop.conf.Configuration())
    return files, history().EventLogFileReader.apply(files, path).get().listEventLogFiles()


def run_tasks(context, count, script="true"):
    """Runs a shell script in each task, with no Python worker to start."""
    context._jsc.parallelize(list(range(count)), count).pipe(["sh", "-c", script]).count()


def compressed(codec):
    settings = {"spark.eventLog.compress": "true", "spark.eventLog.compression.codec": codec}
    with application(codec, PLAIN | settings) as context:
        run_tasks(context, 20)


def rolling(kind):
    """With Spark 4's defaults but for the size of a part, which long job descriptions soon fill."""
    with application(kind, {"spark.eventLog.rolling.maxFileSize": "2m"}) as context:
        context.setJobDescription("long " * 80_000)
        for _ in range(8):
            run_tasks(context, 3)


def compacted(kind):
    rolling(kind)
    files, parts = parts_of(Path(kind).absolute())
    conf = jvm().org.apache.spark.SparkConf()
    history().EventLogFileCompactor(conf, files.getConf(), files, 1, 0.0).compact(parts)


def two_cpus(kind):
    with application(kind, PLAIN | {"spark.task.cpus": "2"}, "local[4]") as context:
        run_tasks(context, 2, "sleep 2")


def killed(kind):
    """One executor runs out of heap on an endless line. The next gets SIGKILL, as at a limit."""
    settings = {"spark.executor.memory": "480m", "spark.task.maxFailures": "1"}
    with application(kind, PLAIN | settings, "local-cluster[1,1,480]") as context:
        for executor, script in [("0", "cat /dev/zero"), ("1", "kill -KILL $PPID")]:
            with contextlib.suppress(Py4JJavaError):
                run_tasks(context, 1, script)
            while context._jsc.sc().getExecutorIds().contains(executor):
                time.sleep(0.1)


for kind in sys.argv[1:]:
    writers = {"rolling": rolling, "compacted": compacted, "two-cpus": two_cpus, "killed": killed}
    writers.get(kind, compressed)(kind)
