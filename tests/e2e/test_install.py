"""What `make dist` leaves, used outside the checkout."""

import hashlib
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness.installs import measure_and_analyze, pip_install
from harness.product import AGENT_JAR, DIST
from harness.spark import SPARK_4


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    (wheel,) = DIST.glob("*.whl")
    # `$(…)` would split this path.
    return pip_install(tmp_path_factory.mktemp("install") / "my tools", wheel)


def test_checksums_cover_every_file():
    listed = dict(line.split()[::-1] for line in (DIST / "SHA256SUMS").read_text().splitlines())
    files = [file for file in DIST.iterdir() if file.name != "SHA256SUMS"]
    assert listed == {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def test_wheel_measures_a_job_and_keeps_the_jars_of_spark_defaults(commands, tmp_path):
    own_jar = tmp_path / "own.jar"
    with zipfile.ZipFile(own_jar, "w") as jar:
        jar.writestr("notes.txt", "")
    run, log = measure_and_analyze(SPARK_4, tmp_path, commands, defaults=f"spark.jars {own_jar}")
    assert run["agent"]["tasks_measured"] == run["task_attempts"] == 3
    assert '/jars/own.jar":"Added By User"' in log


def test_python_finds_the_wheels_jar(commands, tmp_path):
    code = "import corefit; print(corefit.agent_jar(), end='')"
    jar = Path(subprocess.check_output([commands / "python", "-c", code], text=True, cwd=tmp_path))
    assert jar.is_relative_to(commands.parent)
    assert jar.read_bytes() == AGENT_JAR.read_bytes()


def test_tarball_finds_its_jar_through_a_link(tmp_path):
    (tarball,) = DIST.glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path, filter="tar")
    (binary,) = tmp_path.glob("*/bin/corefit")
    (tmp_path / "link").symlink_to(binary)
    command = [tmp_path / "link", "agent", "--conf", f"spark.eventLog.dir={tmp_path}"]
    jar = Path(subprocess.check_output(command, text=True).split()[1])
    assert jar.is_relative_to(tmp_path)
    assert jar.read_bytes() == AGENT_JAR.read_bytes()


def test_jar_and_binary_carry_one_version():
    version = subprocess.check_output([DIST / "corefit", "--version"], text=True).split()[1]
    with zipfile.ZipFile(AGENT_JAR) as jar:
        properties = jar.read("META-INF/maven/corefit/corefit-agent/pom.properties").decode()
    assert f"version={version}" in properties.splitlines()
