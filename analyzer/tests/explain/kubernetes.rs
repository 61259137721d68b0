//! Pods that people have seen, and that Spark's own tests expect.

use serde_json::{Value, json};

use crate::{Folder, assert_has, assert_mentions, explain, role};

fn in_cluster(line: &str) -> Value {
    explain(&format!("--manager kubernetes --deploy-mode cluster {line}"))
}

fn requests_mib(line: &str) -> [u64; 2] {
    let report = in_cluster(line);
    ["driver", "executor"].map(|name| role(&report, name)["requested_mib"].as_u64().unwrap())
}

#[test]
fn spark_2_3_requests_only_the_heap_and_overfills_a_node() {
    let line = "--executor-memory 20g spark.executor.memoryOverhead=5g --node-memory 100g";
    let old = in_cluster(&format!("{line} --spark-version 2.3"));
    assert_has(role(&old, "executor"), json!({"requested_mib": 20480, "granted_mib": 25600}));
    assert_has(&old["node_fits"][0], json!({"executors": 5, "may_use_mib": 128_000}));
    let fixed = in_cluster(&format!("{line} --spark-version 2.4"));
    assert_has(&fixed["node_fits"][0], json!({"executors": 4, "may_use_mib": null}));
    let python = in_cluster(
        "--spark-version 2.3 --python --executor-memory 1024m spark.executor.memoryOverhead=10240m",
    );
    assert_has(role(&python, "executor"), json!({"requested_mib": 1024, "granted_mib": 11264}));
}

#[test]
fn small_heaps_get_the_minimum_overhead() {
    let report = in_cluster(
        "--driver-memory 512m --executor-memory 512m --executor-cores 1 --num-executors 2
         spark.kubernetes.driver.limit.cores=1200m spark.kubernetes.executor.limit.cores=1200m",
    );
    let pod = json!({
        "requested_mib": 896, "granted_mib": 896, "cpu_request_millis": 1000,
        "cpu_limit_millis": 1200, "enforced_cores": 1.2, "guaranteed_cores": 1.0,
    });
    assert_has(role(&report, "driver"), pod.clone());
    assert_has(role(&report, "executor"), pod);
    assert_eq!(requests_mib("--spark-version 2.4.0 --python --executor-memory 800m")[1], 1184);
    assert_eq!(requests_mib("--driver-memory 2048m --executor-memory 4096m"), [2432, 4505]);
}

#[test]
fn python_gets_the_larger_factor_only_in_cluster_mode() {
    let overhead = |report: Value| role(&report, "executor")["overhead_mib"].clone();
    assert_eq!(overhead(in_cluster("--executor-memory 8g job.py")), 3276);
    assert_eq!(overhead(explain("--manager kubernetes --executor-memory 8g job.py")), 819);
}

#[test]
fn python_and_off_heap_memory_are_added_when_switched_on() {
    let python = "spark.executor.pyspark.memory=42";
    let off_heap = "spark.memory.offHeap.size=42m";
    assert_eq!(requests_mib(&format!("{python} spark.kubernetes.resource.type=python"))[1], 1450);
    assert_eq!(requests_mib(&format!("{off_heap} spark.memory.offHeap.enabled=true"))[1], 1450);
    assert_eq!(requests_mib(&format!("{python} {off_heap}"))[1], 1408);
}

#[test]
fn the_driver_pod_takes_its_own_keys() {
    let small = in_cluster(
        "--driver-cores 2 spark.kubernetes.driver.limit.cores=4 --driver-memory 256M
         spark.driver.memoryOverhead=200",
    );
    let expected = json!({
        "requested_mib": 456, "granted_mib": 456, "cpu_request_millis": 2000,
        "cpu_limit_millis": 4000,
    });
    assert_has(role(&small, "driver"), expected);
    let report = in_cluster("--driver-cores 10 spark.kubernetes.driver.request.cores=100m");
    assert_eq!(role(&report, "driver")["cpu_request_millis"], 100);
}

#[test]
fn a_limit_or_a_small_pod_changes_the_collector() {
    let limit = "--executor-memory 4g spark.kubernetes.executor.limit.cores";
    let pinned = "spark.executor.extraJavaOptions=-XX:ActiveProcessorCount=2";
    for (line, processors, collector) in [
        ("--node-cores 16".to_owned(), 16, "Serial"),
        ("--node-cores 16 --executor-memory 1408m".to_owned(), 16, "G1"),
        (format!("{limit}=1"), 1, "Serial"),
        (format!("{limit}=1.2"), 2, "G1"),
        (format!("{limit}=1 {pinned}"), 2, "G1"),
        (format!("{limit}=2 java.version=1.8.0_392"), 2, "Parallel"),
        ("--executor-memory 4g --executor-cores 3 java.version=11.0.16".to_owned(), 3, "G1"),
    ] {
        let expected = json!({"jvm_processors": processors, "jvm_collector": collector});
        assert_has(role(&in_cluster(&line), "executor"), expected);
    }
}

#[test]
fn sidecars_and_the_namespace_count_against_nodes_and_quotas() {
    let manifests = "kind: Pod
spec:
  containers:
    - name: spark
    - name: logs
      resources: {requests: {cpu: 500m, memory: 640Mi}}
---
kind: LimitRange
metadata: {name: defaults}
spec:
  limits: [{type: Container, default: {cpu: 2}}]
---
kind: ResourceQuota
metadata: {name: team}
spec:
  hard: {requests.memory: 7Gi}
";
    let folder = Folder::new().with("namespace.yaml", manifests);
    let line = "--cluster-file namespace.yaml --num-executors 9 --node-cores 4 --node-memory 16g";
    let report = folder.json(line);
    let expected = json!({"granted_mib": 1408, "cpu_limit_millis": 2000, "quota_room": 3});
    assert_has(role(&report, "executor"), expected);
    let fit = json!({"executors": 2, "limited_by": "cpu", "left_cores": 1.0, "left_mib": 12288});
    assert_has(&report["node_fits"][0], fit);
    let too_wide = folder.json(&format!("{line} --executor-cores 3"));
    assert_mentions(&too_wide["rejected"], "requests cpu 3, above its limit of 2");
}
