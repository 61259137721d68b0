# Untested: this has not been run on a cluster. It is for Kubeflow's Spark operator.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: pi
spec:
  type: Python
  mode: cluster
  # Built from the Dockerfile beside this file, which puts the jar on Spark's class path.
  image: spark-corefit
  sparkVersion: 3.5.7
  mainApplicationFile: local:///opt/spark/examples/src/main/python/pi.py
  sparkConf:
    spark.plugins: corefit.CorefitPlugin
    spark.corefit.job: pi
    spark.eventLog.enabled: "true"
    # Pods vanish with their disks, so the log goes to a volume or a store.
    spark.eventLog.dir: file:///spark-events
    spark.kubernetes.driver.volumes.persistentVolumeClaim.events.options.claimName: spark-events
    spark.kubernetes.driver.volumes.persistentVolumeClaim.events.mount.path: /spark-events
  driver:
    cores: 1
    memory: 1g
    serviceAccount: spark-operator-spark
  executor:
    instances: 2
    cores: 2
    memory: 2g
