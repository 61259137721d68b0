"""A small job with three kinds of stage: SQL, numpy on two threads, and waiting."""

import time
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession


def fit_model(seed):
    import numpy

    features = numpy.random.default_rng(seed).random((60_000, 1_000))

    def gram_trace(half):
        return sum(float((half.T @ half).trace()) for _ in range(2))

    with ThreadPoolExecutor(2) as pool:
        return round(sum(pool.map(gram_trace, numpy.split(features, 2))))


def call_service(number):
    time.sleep(1)
    return number


spark = SparkSession.builder.appName("demo").getOrCreate()
context = spark.sparkContext
rows = spark.range(0, 60_000_000, numPartitions=4).selectExpr("id % 1000 as key", "hash(id) as v")
groups = rows.groupBy("key").sum("v").collect()
models = context.parallelize(range(3), 3).map(fit_model).collect()
answers = context.parallelize(range(4), 4).map(call_service).collect()
print("result:", len(groups), sum(models), sum(answers))
spark.stop()
