"""Installs of the last commit. Set CARGO_TARGET_DIR to spare them compiling the dependencies."""

import os
import subprocess

from harness.installs import measure_and_analyze, pip_install
from harness.product import BINARY, ROOT, corefit_output
from harness.spark import SPARK_3

COMMIT = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()


def test_pip_builds_from_a_git_url(tmp_path):
    commands = pip_install(tmp_path / "venv", f"git+{ROOT.as_uri()}@{COMMIT}")
    run, _ = measure_and_analyze(SPARK_3, tmp_path / "job", commands)
    assert run["agent"]["tasks_measured"] == 3


def test_cargo_installs_the_analyzer_which_says_where_to_get_the_jar(tmp_path):
    source = ["--git", ROOT.as_uri(), "--rev", COMMIT, "corefit"]
    subprocess.run(["cargo", "install", "--locked", "--root", tmp_path, *source], check=True)
    binary = tmp_path / "bin" / "corefit"
    explained = subprocess.check_output([binary, "explain", "--master", "yarn"], text=True)
    assert "executor" in explained.lower()
    environment = {**os.environ, "SPARK_CONF_DIR": str(tmp_path)}
    agent = subprocess.run([binary, "agent"], capture_output=True, text=True, env=environment)
    assert (agent.returncode, agent.stdout) == (1, "")
    assert "`make jar`" in agent.stderr and f"{binary}-agent.jar" in agent.stderr


def test_packages_finds_the_jar_after_mvn_install(tmp_path):
    # Spark looks in the home folder's Maven repository, so this has a home of its own.
    home = tmp_path / "home"
    options = [f"-Dmaven.repo.local={home}/.m2/repository", "-Dmaven.test.skip"]
    subprocess.run(
        ["mvn", "--batch-mode", "--quiet", "--file", ROOT / "jvm-shim", *options, "install"],
        check=True,
    )
    version = corefit_output("--version").split()[1]
    flags = (
        f"--packages corefit:corefit-agent:{version} --driver-java-options -Duser.home={home} "
        "--conf spark.plugins=corefit.CorefitPlugin --conf spark.eventLog.enabled=true"
    )
    run, _ = measure_and_analyze(SPARK_3, tmp_path / "job", BINARY.parent, flags)
    assert run["agent"]["tasks_measured"] == 3
