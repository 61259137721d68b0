"""Fills the machine's spare time, as the other pods of a full node do.

A virtual processor that idles goes back to its host, and often resumes on a core that it shares
with another guest. A quota would then change the processor's speed as well as the job's share.
"""

import contextlib
import os
import subprocess

from harness.cgroups import new_cgroup

SPIN_WHILE_PARENT_LIVES = "while kill -0 $PPID; do :; done"


@contextlib.contextmanager
def full_node():
    with contextlib.ExitStack() as stack:
        group = stack.enter_context(new_cgroup())
        # The group then gives way at once to any other. Needs Linux 5.15.
        (group.cpu / "cpu.idle").write_text("1")
        script = "; ".join([*group.join_lines(), SPIN_WHILE_PARENT_LIVES])
        for processor in os.sched_getaffinity(0):
            loop = stack.enter_context(subprocess.Popen(["sh", "-ec", script]))
            stack.callback(loop.kill)
            os.sched_setaffinity(loop.pid, {processor})
        yield
