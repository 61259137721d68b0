"""`explain` tells a run that lacked executors from one that lacked CPU.

These need about one free core: on a saturated machine both runs really do wait for one.
"""

from harness.cgroups import new_cgroup
from harness.product import corefit_json
from harness.spark import AGENT_CONF, QUICK_CONF, SPARK_4

JOB = """
import sys, time
from pyspark import SparkContext

def spin(_):
    end = time.process_time() + 0.15
    while time.process_time() < end:
        pass

work = spin if sys.argv[1] == "spin" else lambda _: time.sleep(1)
with SparkContext() as spark:
    spark.range(12, numSlices=12).foreach(work)
"""


def explained(folder, work, conf):
    """The one worker has one core."""
    (folder / "job.py").write_text(JOB)
    conf = {**AGENT_CONF, **QUICK_CONF, "spark.executor.cores": 1, **conf}
    return corefit_json("explain", SPARK_4.submit(folder, "job.py", work, conf=conf).event_log)


def test_executors_that_the_master_never_gives_are_the_cause(tmp_path):
    waiting = explained(tmp_path, "sleep", {"spark.cores.max": 4})["waiting"]
    assert (waiting["short_of_executors"], waiting["short_of_cpu"]) == (True, False)
    assert (waiting["executors"]["most_wanted"], waiting["executors"]["most_held"]) == (4, 1)
    # Four executors would have needed 3 s for the 12 s of tasks.
    assert waiting["executors"]["lost_seconds"] > 7


def test_a_quota_is_the_cause_and_is_shown_as_measured(tmp_path):
    with new_cgroup(0.5) as group:
        # The job waits for its executor, so that the executor's slow start is no task's wait.
        conf = {"spark.cores.max": 1, "spark.scheduler.minRegisteredResourcesRatio": 1}
        conf["spark.scheduler.maxRegisteredResourcesWaitingTime"] = "5min"
        report = explained(tmp_path, "spin", conf | group.executor_conf(tmp_path))
    waiting = report["waiting"]
    assert (waiting["short_of_executors"], waiting["short_of_cpu"]) == (False, True)
    assert "throttled" in waiting["findings"][0]
    (executor,) = report["containers"]
    assert (executor["enforced_cores"], executor["jvm_collector"]) == (0.5, "Serial")
    measured = {one["key"]: one["value"] for one in report["inputs"] if one["origin"] == "measured"}
    assert measured["executor's CPU quota"] == "0.5 cores"
