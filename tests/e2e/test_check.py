"""`corefit check` on real logs."""

import json

import pytest

from harness.product import corefit
from harness.samples import DEMO, DEMO_WITHOUT_AGENT, KILLED, ON_KUBERNETES, rewritten


def checked(*arguments):
    result = corefit("check", *arguments, "--format", "json")
    report = json.loads(result.stdout)
    assert report["passed"] == (result.returncode == 0)
    return result.returncode, {one["budget"]: one["status"] for one in report["checks"]}


def test_a_kill_fails_unless_the_budget_allows_it():
    assert checked(KILLED, "--max-kills", "0") == (3, {"kills": "failed"})
    assert checked(KILLED, "--max-kills", "9") == (0, {"kills": "passed"})
    assert checked(DEMO, "--max-kills", "0") == (0, {"kills": "passed"})


def test_too_little_overhead_is_no_headroom_and_too_much_is_waste(tmp_path):
    budgets = ["--min-memory-headroom", "10%", "--max-waste", "60%"]
    for overhead, headroom, waste in [("384m", "failed", "passed"), ("64g", "passed", "failed")]:
        settings = ON_KUBERNETES | {"spark.executor.memoryOverhead": overhead}
        log = rewritten(DEMO, tmp_path / overhead, settings=settings)
        assert checked(log, *budgets) == (3, {"memory_headroom": headroom, "waste": waste})


def test_missing_evidence_fails_and_is_never_silent():
    unknown = dict.fromkeys(["waste", "throttling", "memory_headroom"], "no_evidence")
    assert checked(DEMO_WITHOUT_AGENT) == (3, {**unknown, "kills": "passed"})
    allowed = corefit("check", DEMO_WITHOUT_AGENT, "--allow-missing-evidence")
    assert allowed.returncode == 0
    assert allowed.stdout.count("NO EVIDENCE") == 3
    assert "throttling was not checked" in allowed.stderr
    assert max(map(len, allowed.stdout.splitlines())) <= 100


@pytest.mark.parametrize("value", ["0.1", "101%", "ten", "nan"])
def test_an_unclear_budget_is_a_usage_error(value):
    assert corefit("check", DEMO, "--max-waste", value).returncode == 2
