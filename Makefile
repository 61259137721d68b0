# `make help` lists the targets. Each file in make/ adds one area's tools and tests to them.

TOOLS := .tools
VENV := $(TOOLS)/venv
PYTHON := $(VENV)/bin/python
SPARK_3 := $(TOOLS)/spark-3.5.10/.installed
SPARK_4 := $(TOOLS)/spark-4.3.0/.installed
MAVEN := mvn --batch-mode --quiet --file jvm-shim/pom.xml
RELEASE_BUILD := $(or $(CARGO_TARGET_DIR),target)/release
DEBUG_BUILD := $(or $(CARGO_TARGET_DIR),target)/debug
DIST := dist
# Tests package the analyzer that `cargo test` has built, which saves them a release build.
TESTED_DIST := target/tested-dist
BUILD_ANALYZER := cargo build --release --locked --package corefit
ANALYZER := $(RELEASE_BUILD)/corefit
PYTEST := COREFIT_DIST=$(abspath $(TESTED_DIST)) $(PYTHON) -m pytest
NATIVES := target/jar-natives
JAVA_WORKLOADS := target/workloads.jar
JAVA_FORMAT := $(TOOLS)/google-java-format-1.28.0-all-deps.jar
JAVA_SOURCES = $$(find jvm-shim/src tests -name '*.java')

.PHONY: help prerequisites dist analyzer jar spark demo test test-rust test-java test-spark \
	tested-dist test-helpers cluster-tools test-clusters bench lint format

help:
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

prerequisites:
	@for tool in cargo:Rust javac:'a JDK' mvn:Maven python3:'Python 3'; do \
		command -v $${tool%%:*} >/dev/null || \
		{ echo "corefit needs $${tool#*:} to build: $${tool%%:*} is not on the PATH" >&2; exit 1; }; \
	done

dist: analyzer jar ## Build the analyzer and the agent's jar into dist/

analyzer: prerequisites
	$(BUILD_ANALYZER)
	mkdir -p $(DIST) && install $(ANALYZER) $(DIST)/corefit

jar: prerequisites
	cargo build --release --locked --package corefit-agent
	rm -rf $(NATIVES) jvm-shim/target/classes/corefit/native
	mkdir -p $(DIST) $(NATIVES)/linux-$$(uname -m)
	cp $(RELEASE_BUILD)/libcorefit_agent.so $(NATIVES)/linux-$$(uname -m)/
	$(MAVEN) package -Dmaven.test.skip
	cp jvm-shim/target/corefit-agent.jar $(DIST)/

$(VENV)/.installed: tests/requirements.txt | prerequisites
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet -r $<
	touch $@

$(TOOLS)/spark-%/.installed: | $(VENV)/.installed
	$(PYTHON) -m pip install --quiet --upgrade --no-deps --no-compile --target $(@D) pyspark==$*
	touch $@

spark: $(VENV)/.installed $(SPARK_3) $(SPARK_4)

demo: analyzer jar $(VENV)/.installed $(SPARK_4) ## Run a PySpark job with the agent, and analyze it
	PYTHONPATH=tests $(PYTHON) tests/demo.py

test: test-rust test-java test-spark ## Run the Rust, Java and real-Spark tests

test-rust: prerequisites
	cargo test --locked --workspace

test-java: prerequisites
	$(MAVEN) test

# Spark spends much of a short job waiting, so two at a time fill two cores.
test-spark: tested-dist spark test-helpers
	$(PYTEST) --numprocesses 2 --dist loadfile tests/e2e

tested-dist:
	$(MAKE) dist DIST=$(TESTED_DIST) ANALYZER=$(DEBUG_BUILD)/corefit \
		BUILD_ANALYZER='cargo test --locked --workspace --no-run'

# The library with faults that tests can provoke, and the workloads that are written in Java.
test-helpers: $(JAVA_WORKLOADS)
	cargo build --locked --package corefit-agent --features faults
	cp $(DEBUG_BUILD)/libcorefit_agent.so target/libcorefit_agent_faults.so

$(JAVA_WORKLOADS): $(wildcard tests/workloads/java/*.java tests/bench/java/*.java) | $(SPARK_3)
	rm -rf target/workloads
	javac --release 8 -proc:none -Xlint:all,-options,-path -Werror -d target/workloads \
		-cp '$(dir $(SPARK_3))pyspark/jars/*' -sourcepath jvm-shim/src/main/java -implicit:none $^
	jar cf $@ -C target/workloads .

# The tests of waiting need a free core, so they run alone.
test-clusters: tested-dist spark $(JAVA_WORKLOADS) cluster-tools ## Run the tests that need root or servers
	$(PYTEST) --numprocesses 2 --dist loadfile tests/clusters --ignore tests/clusters/test_waiting.py
	$(PYTEST) tests/clusters/test_waiting.py

bench: ## Measure speed and cost; needs a quiet machine

# The newest that runs on JDK 17.
$(JAVA_FORMAT): | prerequisites
	mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
		-Dartifact=com.google.googlejavaformat:google-java-format:1.28.0:jar:all-deps \
		-DoutputDirectory=$(TOOLS)

lint: $(VENV)/.installed $(JAVA_FORMAT) $(JAVA_WORKLOADS) ## Check formatting, lints and types
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	java -jar $(JAVA_FORMAT) --dry-run --set-exit-if-changed $(JAVA_SOURCES)
	$(MAVEN) test-compile
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check

format: $(VENV)/.installed $(JAVA_FORMAT) ## Format all code
	cargo fmt --all
	java -jar $(JAVA_FORMAT) --replace $(JAVA_SOURCES)
	$(PYTHON) -m ruff format

include $(wildcard make/*.mk)
