"""Logs that real Spark has just written, against its own reader and a plain JSON loop."""

import gzip
import json
import shutil

import pytest

from harness.product import corefit, corefit_json
from harness.spark import QUICK_CONF, SPARK_3, SPARK_4, WORKLOADS

CODECS = ["lz4", "lzf", "snappy", "zstd"]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """The folder of each Spark's logs."""
    kinds = {SPARK_3: [], SPARK_4: ["rolling", "compacted", "killed"]}
    folders = {spark: tmp_path_factory.mktemp("logs") for spark in kinds}
    for spark, folder in folders.items():
        arguments = [*CODECS, "two-cpus", *kinds[spark]]
        spark.submit(
            folder, WORKLOADS / "log_kinds.py", *arguments, master="local", conf=QUICK_CONF
        )
    return folders


def events(folder, name):
    lines = folder.with_suffix(".json").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["Event"] == f"SparkListener{name}"]


def total(folder, metric):
    return sum(end["Task Metrics"][metric] for end in events(folder, "TaskEnd"))


def analyze(location, **options):
    report = corefit_json("analyze", location, **options)
    (run,) = report["runs"]
    return run, "\n".join(report["warnings"])


def assert_read_whole(folder, tasks):
    run, warnings = analyze(folder)
    assert (run["complete"], run["task_attempts"]) == (True, tasks)
    assert run["app_id"] == events(folder, "ApplicationStart")[0]["App ID"]
    assert run["task_cpu_seconds"] == pytest.approx(total(folder, "Executor CPU Time") / 1e9)
    assert run["task_seconds"] == pytest.approx(total(folder, "Executor Run Time") / 1e3)
    assert str(folder) not in warnings


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("spark", [SPARK_3, SPARK_4], ids=str)
def test_each_codec(logs, spark, codec):
    assert list((logs[spark] / codec).glob(f"*.{codec}"))
    assert_read_whole(logs[spark] / codec, tasks=20)


@pytest.mark.parametrize("codec", CODECS)
def test_a_cut_log_on_standard_input_keeps_its_start(logs, codec, tmp_path):
    (log,) = (logs[SPARK_4] / codec).glob("[!.]*")
    cut = tmp_path / "cut"
    cut.write_bytes(log.read_bytes()[:-30])
    with open(cut) as stored:
        run, warnings = analyze("-", stdin=stored)
    assert run["task_attempts"] > 0
    assert "standard input is incomplete" in warnings


def test_a_rolling_folder_and_a_part_missing_from_it(logs, tmp_path):
    assert_read_whole(logs[SPARK_4] / "rolling", tasks=24)
    copy = shutil.copytree(logs[SPARK_4] / "rolling", tmp_path / "copy")
    (part,) = copy.glob("eventlog_v2_*/events_2_*.zstd")
    part.unlink()
    run, warnings = analyze(copy)
    assert run["task_attempts"] < 24
    assert "part 2 (events_2_*) is missing" in warnings


def test_a_compacted_log_says_that_its_totals_are_partial(logs):
    assert list((logs[SPARK_4] / "compacted").glob("*/*.compact"))
    run, warnings = analyze(logs[SPARK_4] / "compacted")
    assert run["complete"]
    assert run["task_attempts"] < 24
    assert "compacted the log" in warnings


def test_two_cpus_a_task_give_the_same_task_seconds_on_spark_3_and_4(logs):
    old, new = (logs[spark] / "two-cpus" for spark in (SPARK_3, SPARK_4))
    assert total(new, "Executor Run Time") >= 8_000 > total(old, "Executor Run Time")
    seconds = [analyze(folder)[0]["task_seconds"] for folder in (old, new)]
    assert min(seconds) >= 4
    assert seconds[1] == pytest.approx(seconds[0], rel=0.15)


def test_executors_killed_for_memory(logs):
    run, _ = analyze(logs[SPARK_4] / "killed")
    assert run["task_attempts"] == 2
    assert run["task_seconds"] > 0
    losses = [(loss["cause"], loss["exit_code"]) for loss in run["executors_lost"]]
    # Any SIGKILL gives 137, so only a manager's own words can put that one down to memory.
    assert losses == [("memory", 52), ("unknown", 137)]


def test_a_folder_of_logs_among_other_files(logs, tmp_path):
    shutil.copytree(logs[SPARK_3] / "lz4", tmp_path / "a")
    text = (logs[SPARK_3] / "zstd.json").read_bytes()
    (tmp_path / "renamed.txt").write_bytes(gzip.compress(text))
    (tmp_path / "copy.inprogress").write_bytes(text[: len(text) * 9 // 10])
    (tmp_path / "notes.md").write_text("Logs of the nightly job\n")
    report = corefit_json("analyze", tmp_path, "--same-job")
    assert [(run["complete"], run["task_attempts"]) for run in report["runs"]] == [(True, 20)] * 2
    warnings = "\n".join(report["warnings"])
    assert "copy.inprogress is the same run as" in warnings
    assert "notes.md is not a Spark event log" in warnings
    assert corefit("analyze", tmp_path / "notes.md").returncode == 1
