# `corefit fleet`.

.PHONY: bench-fleet fleet-golden

bench-fleet: dist spark ## Time a pass over 10,000 logs
	PYTHONPATH=tests $(PYTHON) tests/bench/fleet.py

bench: bench-fleet

# Remakes the golden summary from LOG, an event log with the agent. Only for a format that no release
# has written yet: after that, a new format gets a new golden file.
fleet-golden:
	cargo run --package corefit-fleet --example write_golden -- $(LOG)
