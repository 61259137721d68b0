"""Writes a large event log: SQL aggregates of many tiny tasks. The argument is the task count."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

TASKS_PER_STAGE = 1000

spark = (
    SparkSession.builder.config("spark.sql.adaptive.enabled", "false")
    .config("spark.sql.shuffle.partitions", TASKS_PER_STAGE)
    .config("spark.shuffle.sort.bypassMergeThreshold", 1)
    .getOrCreate()
)
for _ in range(int(sys.argv[1]) // (2 * TASKS_PER_STAGE)):
    rows = spark.range(0, 5 * TASKS_PER_STAGE, numPartitions=TASKS_PER_STAGE)
    rows.groupBy(F.col("id") % 2000).count().write.format("noop").mode("append").save()
spark.stop()
