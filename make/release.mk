# The files that users install, and the release jar, which runs on old and on ARM nodes.

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
TARBALL := corefit-$(VERSION)-$(shell uname -s | tr A-Z a-z)-$(shell uname -m).tar.gz
TARBALL_TREE := target/tarball/corefit-$(VERSION)
WHEEL_BUILDER := $(TOOLS)/wheel/.installed
CROSS_TOOLS := $(TOOLS)/cross/.installed
AARCH64_JAVA := $(TOOLS)/jdk-aarch64/.installed
RELEASE_ARCHITECTURES := x86_64 aarch64

.PHONY: packages release release-jar test-release-jar test-install lint-types

define PACKAGE
rm -rf $(DIST)/*.whl $(DIST)/*.tar.gz target/tarball
COREFIT_BUILT_IN=$(DIST) $(dir $(WHEEL_BUILDER))bin/python -m hatchling build -t wheel -d $(DIST)
mkdir -p $(TARBALL_TREE)/bin $(TARBALL_TREE)/share/corefit
cp $(DIST)/corefit $(TARBALL_TREE)/bin/
cp $(DIST)/corefit-agent.jar LICENSE $(TARBALL_TREE)/share/corefit/
tar -czf $(DIST)/$(TARBALL) --owner=0 --group=0 -C target/tarball corefit-$(VERSION)
cd $(DIST) && sha256sum corefit corefit-agent.jar *.whl *.tar.gz > SHA256SUMS
endef

$(WHEEL_BUILDER): | prerequisites
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet 'hatchling>=1.27,<2'
	touch $@

packages: analyzer jar $(WHEEL_BUILDER)
	$(PACKAGE)

dist: packages

# Rust's standard library has to match its compiler exactly, so this has a compiler of its own.
$(CROSS_TOOLS):
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --channel conda-forge \
		rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0 \
		gcc_linux-64=14 sysroot_linux-64=2.17 gcc_linux-aarch64=14 sysroot_linux-aarch64=2.17 \
		patchelf
	touch $@

# Debian's arm64 JVM, unpacked for qemu. apt keeps its lists here, and leaves the system's alone.
$(AARCH64_JAVA): APT = apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
	-o Dir::State="$$PWD/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$$PWD/apt"
$(AARCH64_JAVA):
	rm -rf $(@D) && mkdir -p $(@D)/apt/lists/partial
	cd $(@D) && $(APT) update && \
		$(APT) download openjdk-17-jre-headless libc6 libgcc-s1 libstdc++6 zlib1g
	cd $(@D) && for package in *.deb; do dpkg-deb --extract $$package . || exit; done
	cd $(@D) && find . -lname '/*' -exec sh -c 'ln -sfnr ".$$(readlink "$$0")" "$$0"' {} ';'
	rm -r $(@D)/apt $(@D)/*.deb
	touch $@

# These linkers add their own folder to a library's search path, which patchelf takes out again.
release-jar: prerequisites $(CROSS_TOOLS)
	rm -rf $(NATIVES) jvm-shim/target/classes/corefit/native
	for cpu in $(RELEASE_ARCHITECTURES); do \
		triple=$$cpu-unknown-linux-gnu; \
		PATH="$(abspath $(dir $(CROSS_TOOLS)))/bin:$$PATH" cargo build --release --locked \
			--package corefit-agent --target $$triple --target-dir target/cross \
			--config "target.$$triple.linker='$$cpu-conda-linux-gnu-gcc'" && \
		install -D -m 644 -t $(NATIVES)/linux-$$cpu \
			target/cross/$$triple/release/libcorefit_agent.so || exit; \
	done
	$(dir $(CROSS_TOOLS))bin/patchelf --remove-rpath $(NATIVES)/*/*.so
	$(MAVEN) package -Dmaven.test.skip
	mkdir -p dist && cp jvm-shim/target/corefit-agent.jar dist/

test-release-jar: release-jar analyzer $(VENV)/.installed $(AARCH64_JAVA)
	$(PYTHON) -m pytest tests/release/test_jar.py

release: test-release-jar $(WHEEL_BUILDER) ## As dist, with a jar for glibc 2.17, x86-64 and aarch64
	$(PACKAGE)

test-install: dist spark ## Install the last commit with pip, cargo and Maven; takes minutes
	$(PYTHON) -m pytest tests/release/test_from_source.py

lint-types: $(VENV)/.installed $(SPARK_4)
	PYTHONPATH=$(dir $(SPARK_4)) $(PYTHON) -m mypy

lint: lint-types
