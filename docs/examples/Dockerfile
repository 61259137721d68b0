# Untested: this image has not been built.
# From the repository's root, after `make release`:
#   docker build --file docs/examples/Dockerfile --tag spark-corefit dist
FROM spark:3.5.7-python3
COPY --chmod=644 corefit-agent.jar /opt/spark/jars/
