"""Puts the analyzer and the agent's jar in the wheel."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The agent is Linux only. Elsewhere the wheel holds the analyzer alone.
        has_agent = sys.platform == "linux"
        # `make dist` and `make release` have built both, each in its own way.
        dist = os.environ.get("COREFIT_BUILT_IN")
        if not dist:
            dist = "dist"
            targets = ["analyzer", "jar"] if has_agent else ["analyzer"]
            subprocess.run(["make", *targets], cwd=self.root, check=True)
        build_data["shared_scripts"][f"{dist}/corefit"] = "corefit"
        if has_agent:
            build_data["shared_data"][f"{dist}/corefit-agent.jar"] = (
                "share/corefit/corefit-agent.jar"
            )
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
