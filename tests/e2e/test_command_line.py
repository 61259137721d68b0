"""`analyze` and `export` on the sample logs, and on input that is no log."""

import csv
import io
import json

import pytest

from harness.product import corefit, corefit_json, corefit_output
from harness.samples import AWKWARD, DEMO, DEMO_WITHOUT_AGENT, rewritten


@pytest.mark.parametrize("command", ["analyze", "recommend", "export"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        ("", "is empty"),
        ("a,b\n1,2\n", "is not a Spark event log, which has one JSON event a line"),
    ],
)
def test_unusable_input_gives_one_line_and_exit_code_1(tmp_path, command, content, cause):
    path = tmp_path / "log"
    if content is not None:
        path.write_text(content)
    result = corefit(command, path)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert line.startswith(f"corefit: {path} {cause}: ")


def test_a_log_without_the_agent_gives_a_lower_bound_and_says_how_to_get_the_rest():
    (run,) = corefit_json("analyze", DEMO_WITHOUT_AGENT)["runs"]
    assert run["agent"] is None
    assert run["cores_per_task"]["lower_bound"]
    assert run["cores_per_task"]["mean"] == pytest.approx(
        run["task_cpu_seconds"] / run["task_seconds"]
    )
    text = corefit_output("analyze", DEMO_WITHOUT_AGENT)
    assert "at least" in text
    assert "spark.plugins=corefit.CorefitPlugin" in text


def test_both_forms_of_the_task_table_agree_with_the_analysis():
    rows = list(csv.DictReader(io.StringIO(corefit_output("export", DEMO))))
    lines = corefit_output("export", DEMO, "--format", "jsonl").splitlines()
    tasks = [json.loads(line) for line in lines]
    assert [list(task) for task in tasks] == [list(row) for row in rows]
    assert [task["cpu_ms"] for task in tasks] == [float(row["cpu_ms"]) for row in rows]
    (run,) = corefit_json("analyze", DEMO)["runs"]
    assert len(tasks) == run["task_attempts"]
    cores = sum(task["cpu_ms"] for task in tasks) / sum(task["run_ms"] for task in tasks)
    assert cores == pytest.approx(run["cores_per_task"]["mean"], rel=0.01)


def test_what_the_agent_did_not_measure_is_empty_in_the_task_table():
    rows = list(csv.DictReader(io.StringIO(corefit_output("export", DEMO_WITHOUT_AGENT))))
    assert {(row["cores"], row["python_cpu_ms"], row["outcome"]) for row in rows} == {
        ("", "", "succeeded")
    }


def test_a_logs_text_is_no_formula_in_the_task_table(tmp_path):
    table = corefit_output("export", rewritten(DEMO, tmp_path / "log", app_id=AWKWARD))
    assert "\x1b" not in table
    assert {row["app_id"][:2] for row in csv.DictReader(io.StringIO(table))} == {"'="}


@pytest.mark.parametrize("command", ["analyze", "export"])
def test_the_output_never_replaces_a_log(tmp_path, command):
    log = rewritten(DEMO, tmp_path / "log")
    before = log.read_bytes()
    result = corefit(command, "-o", log, DEMO)
    assert (result.returncode, log.read_bytes()) == (1, before)
    assert "is an event log" in result.stderr
