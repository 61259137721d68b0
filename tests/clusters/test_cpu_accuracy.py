"""The agent's CPU figures against a cgroup's counter and the workloads' own clocks."""

import contextlib
import time

import numpy
import pytest

from harness.cgroups import new_cgroup
from harness.contexts import ONE_EXECUTOR, run_contexts
from harness.servers import repeating, running
from harness.spark import SPARK_4

WORKLOADS = {
    "sql": [["sql", 50_000_000]],
    "gc": [["jvm", "sleep", 1, 1], ["jvm", "garbage", 1, 1500], ["jvm", "brief threads", 1, 1000]],
    "udf": [["sql", 300_000, True]],
    "numpy": [["total"], ["python", "numpy", 1, 1.5]],
    "piped": [["piped", 2], ["python", "commands", 1, 1]],
    "waiting": [["python", "sleep", 2, 0.75]],
    "unreused": [["python", "one thread", 12, 0.05]],
}
# A stranger in the cgroup makes its counter useless to the agent. This one only sleeps.
CASES = [f"{name}-{company}" for name in WORKLOADS for company in ["alone", "shared"]]
CONF = {
    "numpy": {"spark.executorEnv.OMP_NUM_THREADS": 2, "spark.executorEnv.OPENBLAS_NUM_THREADS": 2},
    "unreused": {"spark.python.worker.reuse": "false"},
}


@contextlib.contextmanager
def counter_history(groups):
    """Yields, for each group, a list that fills with (epoch seconds, CPU seconds)."""
    history = {name: [] for name in groups}

    def read():
        for name, group in groups.items():
            history[name].append((time.time(), group.cpu_seconds()))

    with repeating(read, 0.01):
        yield history


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accuracy")
    with contextlib.ExitStack() as stack:
        groups = {name: stack.enter_context(new_cgroup()) for name in [*CASES, "quota"]}
        cases = {}
        for name in CASES:
            workload, company = name.split("-")
            conf = {**groups[name].executor_conf(folder / name), **CONF.get(workload, {})}
            cases[name] = {"conf": conf, "steps": WORKLOADS[workload]}
            if company == "shared":
                script = "; ".join([*groups[name].join_lines(), "exec sleep 3600"])
                stack.enter_context(running(["sh", "-c", script], folder / f"{name}.log"))
        groups["quota"].set_quota(0.8)
        cases["quota"] = {
            "conf": groups["quota"].executor_conf(folder / "quota"),
            "steps": [["jvm", "two threads", 1, 2500]],
        }
        with counter_history(groups) as history:
            contexts = run_contexts(SPARK_4, folder / "run", cases, master=ONE_EXECUTOR)
    return contexts, history


def cpu_error(measured, name):
    """The agent's figure ÷ the counter at the moment of its last record, less 1."""
    contexts, history = measured
    (executor,) = contexts[name].run["agent"]["executors"]
    until_s = executor["start_ms"] / 1000 + executor["measured_seconds"]
    true_s = numpy.interp(until_s, *zip(*history[name], strict=True))
    print(f"{name}: {executor['cpu_seconds']:.3f} s, cgroup {true_s:.3f} s")
    return executor["cpu_seconds"] / true_s - 1


@pytest.mark.parametrize("name", [name for name in CASES if name != "unreused-shared"])
def test_executor_cpu_is_within_two_percent_of_the_cgroups(measured, name):
    assert abs(cpu_error(measured, name)) < 0.02
    assert not measured[0][name].run["cores_per_task"]["lower_bound"]


def test_cpu_that_the_kernel_discards_makes_a_marked_lower_bound(measured):
    context = measured[0]["unreused-shared"]
    assert cpu_error(measured, "unreused-shared") < 0.02
    assert context.run["cores_per_task"]["lower_bound"]
    assert any("spark.python.worker.reuse" in line for line in context.analysis["warnings"])


def kind_s(context, own, kind):
    return float(context.tasks[own["task_id"]][f"{kind}_cpu_ms"]) / 1000


@pytest.mark.parametrize("company", ["alone", "shared"])
def test_each_kind_agrees_with_the_workloads_own_clocks(measured, company):
    gc, numeric, piped = (measured[0][f"{name}-{company}"] for name in ["gc", "numpy", "piped"])
    # The first task loads classes before it reads its clock.
    _, (garbage,), (brief,) = gc.results
    assert kind_s(gc, garbage, "task_threads") == pytest.approx(garbage["task_threads"], abs=0.15)
    assert kind_s(gc, garbage, "gc") > 0.1
    by_kind = gc.run["agent"]["cpu_seconds_by_kind"]
    assert by_kind["task_helpers"] == pytest.approx(brief["task_helpers"], rel=0.1, abs=0.15)
    assert int(gc.tasks[brief["task_id"]]["threads_started"]) == 100

    (own,) = numeric.results[1]
    assert kind_s(numeric, own, "python") == pytest.approx(own["python"], rel=0.1, abs=0.15)

    commands_s = piped.results[0] + piped.results[1][0]["children"]
    by_kind = piped.run["agent"]["cpu_seconds_by_kind"]
    assert by_kind["children"] == pytest.approx(commands_s, rel=0.1, abs=0.15)


def test_gc_and_jit_agree_with_their_threads_own_clocks(tmp_path):
    command = "cat /proc/$(ps -o ppid= -p $PPID | tr -d ' ')/task/*/stat"
    cases = {"local": {"steps": [["jvm", "garbage", 1, 2500], ["shell", command]]}}
    # With a fixed number of compiler threads, none exits and takes its clock along.
    conf = {"spark.driver.extraJavaOptions": "-XX:-UseDynamicNumberOfCompilerThreads"}
    context = run_contexts(SPARK_4, tmp_path, cases, conf=conf)["local"]
    by_kind = context.run["agent"]["cpu_seconds_by_kind"]
    for kind, names in [
        ("gc", ("GC Thread", "G1 ", "VM Thread")),
        ("jit", ("C1 ", "C2 ", "Sweeper")),
    ]:
        threads = [line.split("(", 1)[1].rsplit(")", 1) for line in context.results[1].splitlines()]
        ticks = [fields.split()[11:13] for name, fields in threads if name.startswith(names)]
        true_s = sum(int(user) + int(system) for user, system in ticks) / 100
        assert by_kind[kind] == pytest.approx(true_s, rel=0.1, abs=0.15)


def test_a_quota_is_recorded_with_what_it_does(measured):
    context = measured[0]["quota"]
    (executor,) = context.run["agent"]["executors"]
    assert (executor["limits"]["quota_us"], executor["limits"]["period_us"]) == (80_000, 100_000)
    assert (executor["processors"], executor["collector"]) == (1, "Serial")
    assert abs(cpu_error(measured, "quota")) < 0.02
    (task,) = context.tasks.values()
    assert float(task["cores"]) < 0.9
    assert float(task["core_wait_ms"]) > 1000
    # On a busy machine the executor may get less than its quota, and never be throttled.
    assert (float(task["throttled_ms"]) > 0) <= (executor["throttled_share"] > 0)
    assert context.run["cores_per_task"]["lower_bound"] == (executor["throttled_share"] >= 0.05)
