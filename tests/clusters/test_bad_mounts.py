"""Folders that are noexec, full, read-only or hidden. The mounts exist for this one job alone."""

import pytest

from harness.contexts import TOTAL, run_contexts
from harness.spark import QUICK_JVM, SPARK_3


@pytest.fixture(scope="module")
def contexts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mounts")
    noexec, full, read_only, good = (folder / name for name in ["noexec", "full", "ro", "good"])
    (work := folder / "run").mkdir()
    mounts = [
        f"mkdir {noexec} {full} {read_only} {good}",
        f"mount -t tmpfs -o noexec none {noexec}",
        f"mount -t tmpfs -o size=1m none {full}",
        f"mount -t tmpfs -o ro none {read_only}",
        f"cd {noexec}",
    ]
    cases = {
        "only-noexec": {},
        "local-folder": {"conf": {"spark.local.dir": good}},
        "full": {"conf": {"spark.corefit.dir": full}},
        "read-only": {"conf": {"spark.corefit.dir": read_only}},
        "no-cgroups": {"shell": "mount -t tmpfs none /sys/fs/cgroup"},
    }
    cases = {name: {**case, "steps": [["total"]]} for name, case in cases.items()}
    launcher = ["unshare", "--mount", "sh", "-ec", "; ".join([*mounts, 'exec "$@"']), "-"]
    conf = {"spark.driver.extraJavaOptions": f"{QUICK_JVM} -Djava.io.tmpdir={noexec}"}
    return run_contexts(SPARK_3, work, cases, conf=conf, launcher=launcher)


@pytest.mark.parametrize(
    ("name", "words", "is_measured"),
    [
        ("only-noexec", "not noexec", False),
        ("local-folder", None, True),
        ("full", "No space left", True),
        ("read-only", "Read-only file system", True),
        ("no-cgroups", "cgroup files are unreadable", True),
    ],
)
def test_the_job_gives_its_result(contexts, name, words, is_measured):
    context = contexts[name]
    assert context.results == [TOTAL]
    assert [words in warning for warning in context.warnings] == ([True] if words else [])
    agent = context.run["agent"]
    assert (agent["tasks_measured"] if agent else None) == (4 if is_measured else None)


def test_limits_that_cannot_be_read_are_absent(contexts):
    assert contexts["no-cgroups"].run["agent"]["driver"]["limits"] is None
    assert contexts["full"].run["agent"]["driver"]["limits"] is not None
