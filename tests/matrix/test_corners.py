"""The oldest and newest Spark and JDK that go together. `make test-matrix` installs them."""

import pytest

from harness.contexts import ONE_EXECUTOR, run_contexts
from harness.product import TOOLS
from harness.spark import Spark

STEPS = [["jvm", "two threads", 1, 1000], ["jvm", "hold memory", 1, 100], ["tiny", 20]]
CORNERS = [("3.1.1", 8), ("3.3.4", 11), ("3.5.10", 8), ("4.0.0", 21), ("4.3.0", 25)]


@pytest.mark.parametrize(("version", "jdk"), CORNERS)
def test_every_task_is_measured_and_the_heap_is_found(tmp_path, version, jdk):
    java = (TOOLS / f"jdk-{jdk}" / "bin" / "java").resolve()
    spark = Spark(version, java_home=str(java.parents[1]))
    context = run_contexts(spark, tmp_path, {"only": {"steps": STEPS}}, master=ONE_EXECUTOR)["only"]
    agent = context.run["agent"]
    (executor,) = agent["executors"]
    assert context.warnings == []
    assert executor["java_version"].removeprefix("1.").startswith(str(jdk))
    assert agent["tasks_measured"] == context.run["task_attempts"] == 22
    assert not agent["memory"]["non_heap_is_upper_bound"]
    assert 100 <= agent["memory"]["non_heap_at_peak"]["direct_buffers_mib"] < 140
    assert 100 <= agent["memory"]["heap_after_major_gc_mib"] < 250

    (own,) = context.results[0]
    task = context.tasks[own["task_id"]]
    assert float(task["task_helpers_cpu_ms"]) / 1000 == pytest.approx(own["task_helpers"], abs=0.15)
    kinds = agent["cpu_seconds_by_kind"]
    assert kinds["gc"] > 0
    assert kinds["jit"] > 0
    assert kinds["unclassified"] < 0.1 * agent["cpu_seconds"]
