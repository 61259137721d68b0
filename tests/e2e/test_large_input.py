"""Lines at the limit under a memory cap, and the progress bar."""

import json
import os
import pty
import resource
import subprocess
import time

import pytest

from harness.product import BINARY, corefit

LIMIT_BYTES = 256 << 20
START = b'{"Event":"SparkListenerApplicationStart","App ID":"app-1","Timestamp":1700000000000}\n'
END = b'{"Event":"SparkListenerApplicationEnd","Timestamp":1700000001000}\n'


def analyze_in_one_gib(location, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    return corefit("analyze", location, "--format", "json", preexec_fn=cap, **options)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        (b'{"Event":"SQLExecutionStart","physicalPlanDescription":"', b'"}'),
        # A string that is kept, with an escape so that the parser has to copy it.
        (b'{"Event":"SparkListenerEnvironmentUpdate","Spark Properties":{"a":"\\n', b'"}}'),
    ],
    ids=["plan", "setting"],
)
def test_a_line_at_the_limit_is_read(tmp_path, opening, closing):
    log = tmp_path / "log"
    log.write_bytes(START + opening.ljust(LIMIT_BYTES - len(closing), b"x") + closing + b"\n" + END)
    result = analyze_in_one_gib(log)
    log.unlink()
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert report["runs"][0]["complete"]
    assert not [warning for warning in report["warnings"] if "damaged" in warning]


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "start").write_bytes(START)
    with subprocess.Popen(["cat", tmp_path / "start", "/dev/zero"], stdout=subprocess.PIPE) as cat:
        result = analyze_in_one_gib("-", stdin=cat.stdout)
    assert result.returncode == 1
    assert "line 2 is longer than the limit of 256 MiB" in result.stderr


def test_a_long_read_shows_progress_on_a_terminal():
    terminal, its_end = pty.openpty()
    with subprocess.Popen(
        [BINARY, "analyze", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=its_end,
        env={"TERM": "xterm"},
    ) as process:
        os.close(its_end)
        process.stdin.write(START)
        process.stdin.flush()
        time.sleep(1)
        report, _ = process.communicate(END)
    assert b"reading" in os.read(terminal, 4096)
    assert b"reading" not in report
    os.close(terminal)
