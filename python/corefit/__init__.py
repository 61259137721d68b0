"""Finds the installed agent, for sessions that Python starts without spark-submit."""

from importlib import metadata
from pathlib import Path

__all__ = ["agent_jar"]


def agent_jar() -> str:
    """The path of the agent's jar, to put in ``spark.jars``."""
    name = "corefit-agent.jar"
    listed = [Path(file.locate()) for file in metadata.files("corefit") or [] if file.name == name]
    # `pip install --target` moves the jar after it has listed it.
    moved = Path(__file__).parents[1] / "share" / "corefit" / name
    for path in [*listed, moved]:
        if path.is_file():
            return str(path.resolve())
    raise FileNotFoundError(f"this corefit came without {name}: build it on Linux with `make jar`")
