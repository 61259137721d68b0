# `make help` lists the targets. Each file in make/ adds one area's tools and tests to them.

TOOLS := .tools
VENV := $(TOOLS)/venv
PYTHON := $(VENV)/bin/python
SPARK_3 := $(TOOLS)/spark-3.5.10/.installed
SPARK_4 := $(TOOLS)/spark-4.3.0/.installed

.PHONY: spark cluster-tools test-clusters bench

$(VENV)/.installed: tests/requirements.txt
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet -r $<
	touch $@

$(TOOLS)/spark-%/.installed: | $(VENV)/.installed
	$(PYTHON) -m pip install --quiet --upgrade --no-deps --no-compile --target $(@D) pyspark==$*
	touch $@

spark: $(VENV)/.installed $(SPARK_3) $(SPARK_4)

test-clusters: spark cluster-tools
	$(PYTHON) -m pytest tests/clusters

include $(wildcard make/*.mk)
