# The real cluster managers that `corefit explain` is checked against.

HADOOP := $(TOOLS)/hadoop/.installed
KUBERNETES := $(TOOLS)/kubernetes/.installed

$(HADOOP): tests/clusters/hadoop/pom.xml
	rm -rf $(@D)/lib
	mvn --batch-mode --quiet --file $< \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
		-DoutputDirectory=$(abspath $(@D))/lib
	touch $@

$(KUBERNETES):
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --channel conda-forge \
		kubernetes-server=1.34 etcd
	touch $@

cluster-tools: $(HADOOP) $(KUBERNETES)
