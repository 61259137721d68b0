"""The jar of `make release`."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from harness.product import AGENT_JAR, TOOLS, corefit_json

TASKS = 4
TASK_CPU_MS = 500
# All of them are on a minimal CentOS 7.
SYSTEM_LIBRARIES = r"lib(c|dl|m|pthread|rt|gcc_s)\.so\.\d|ld-linux.*"


@pytest.mark.parametrize(("cpu", "machine"), [("x86_64", "X86-64"), ("aarch64", "AArch64")])
def test_library_needs_only_glibc_2_17(tmp_path, cpu, machine):
    with zipfile.ZipFile(AGENT_JAR) as jar:
        library = jar.extract(f"corefit/native/linux-{cpu}/libcorefit_agent.so", tmp_path)
    flags = ["--file-header", "--dynamic", "--version-info", "--wide"]
    elf = subprocess.check_output(["readelf", *flags, library], text=True)
    assert re.search(rf"Machine:.*{machine}", elf)
    versions = re.findall(r"Name: GLIBC_(\S+)", elf)
    assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 17)
    for needed in re.findall(r"\(NEEDED\).*\[(.*)\]", elf):
        assert re.fullmatch(SYSTEM_LIBRARIES, needed)
    assert "RPATH" not in elf and "RUNPATH" not in elf, "it names a folder of the build machine"


def emulated_java():
    qemu = shutil.which("qemu-aarch64")
    assert qemu, "qemu-aarch64 is not on the PATH: install Debian's qemu-user"
    system = (TOOLS / "jdk-aarch64").resolve()
    return [qemu, "-L", system, system / "usr/lib/jvm/java-17-openjdk-arm64/bin/java", "-Xint"]


@pytest.mark.parametrize("architecture", ["amd64", "aarch64"])
def test_library_measures_tasks(tmp_path, architecture):
    source = Path(__file__).with_name("corefit") / "Exercise.java"
    options = ["--release", "8", "-Xlint:-options", "-cp", AGENT_JAR, "-d", tmp_path]
    subprocess.run(["javac", *options, source], check=True)
    java = emulated_java() if architecture == "aarch64" else ["java"]
    arguments = ["corefit.Exercise", tmp_path, str(TASKS), str(TASK_CPU_MS)]
    command = [*java, "-Xmx64m", "-cp", f"{AGENT_JAR}:{tmp_path}", *arguments]
    assert subprocess.check_output(command, text=True, timeout=300) == f"{architecture}\n"

    (ring,) = tmp_path.rglob("*.ring")
    (run,) = corefit_json("analyze", ring)["runs"]
    agent = run["agent"]
    assert (agent["tasks_measured"], agent["records_lost"]) == (TASKS, 0)
    assert agent["non_heap_peak_mib"] > 0
    (stage,) = run["stages"]
    cpu_ms = 1000 * stage["agent"]["cpu_seconds_by_kind"]["task_threads"]
    assert cpu_ms == pytest.approx(TASKS * TASK_CPU_MS, rel=0.1)
