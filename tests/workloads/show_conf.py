"""Prints the settings that spark-submit hands to a driver, without starting a SparkContext."""

import json

from pyspark import SparkConf, SparkContext

SparkContext._ensure_initialized()
print("settings:", json.dumps(dict(SparkConf().getAll())))
