# `corefit fleet`.

.PHONY: bench-fleet fleet-golden

bench-fleet: dist spark ## Time a pass over 10,000 logs
	PYTHONPATH=tests $(PYTHON) tests/bench/fleet.py

bench: bench-fleet

# Only for a format that no release has written yet. After a release, a new format gets a new file.
fleet-golden:
	GOLDEN_LOG=$(abspath $(LOG)) cargo test --package corefit-fleet --test golden -- --ignored
