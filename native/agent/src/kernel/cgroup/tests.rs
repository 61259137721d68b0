//! File trees laid out as in the kernel's admin guide for cgroups v1 and v2.

use super::*;
use crate::kernel::file_tree;

const V2_MOUNT: &str = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n";
const V2_STAT: &str = "usage_usec 2500000\nuser_usec 2\nnr_periods 40\nnr_throttled 10\n\
                       throttled_usec 750000\n";
const V1_STAT: &str = "nr_periods 40\nnr_throttled 10\nthrottled_time 750000000\n";
const THROTTLING: Throttling = Throttling { periods: 40, throttled_periods: 10, throttled_ms: 750 };

fn limits(quota_us: u64, period_us: u64, weight: Weight, memory_mib: u32) -> Option<Limits> {
    let quota = Some(Quota { quota_us, period_us });
    Some(Limits { quota, weight: Some(weight), memory_mib: Some(memory_mib) })
}

#[test]
fn v2_in_a_namespace() {
    let root = file_tree(&[
        ("proc/self/cgroup", "0::/\n"),
        ("proc/self/mountinfo", V2_MOUNT),
        ("sys/fs/cgroup/cgroup.events", "populated 1\n"),
        ("sys/fs/cgroup/cgroup.procs", "1\n14\n"),
        ("sys/fs/cgroup/cpu.max", "150000 100000\n"),
        ("sys/fs/cgroup/cpu.weight", "39\n"),
        ("sys/fs/cgroup/cpu.stat", V2_STAT),
        ("sys/fs/cgroup/memory.max", "1476395008\n"),
        ("sys/fs/cgroup/memory.peak", "1073741824\n"),
        ("sys/fs/cgroup/memory.events", "low 0\noom 3\noom_kill 2\noom_group_kill 0\n"),
        (
            "sys/fs/cgroup/memory.stat",
            "anon 9\nkernel_stack 2097152\npagetables 3145728\nsock 0\nshmem 104857600\n\
             shmem_thp 0\nslab_reclaimable 999999999\nslab_unreclaimable 1048576\n",
        ),
    ]);
    let mut cgroup = Cgroup::find(root.path());
    assert_eq!(cgroup.limits(), limits(150_000, 100_000, Weight::Weight(39), 1408));
    assert_eq!(cgroup.throttling(), Some(THROTTLING));
    assert_eq!(cgroup.cpu_usage_ns(), Some(2_500_000_000));
    assert_eq!(cgroup.cpu_members(), Some(vec![1, 14]));
    assert_eq!(cgroup.oom_kills(), Some(2));
    let expected = CgroupMemory { unreclaimable_extra_mib: 6 + 60, high_water_mib: Some(1024) };
    assert_eq!(cgroup.memory(40 << 20), Some(expected));
}

#[test]
fn v2_without_a_namespace_takes_a_tighter_parent() {
    let root = file_tree(&[
        ("proc/self/cgroup", "0::/pods/pod1/main\n"),
        ("proc/self/mountinfo", V2_MOUNT),
        ("sys/fs/cgroup/pods/cpu.max", "max 100000\n"),
        ("sys/fs/cgroup/pods/pod1/cpu.max", "50000 100000\n"),
        ("sys/fs/cgroup/pods/pod1/cpu.stat", V2_STAT),
        ("sys/fs/cgroup/pods/pod1/memory.max", "536870912\n"),
        ("sys/fs/cgroup/pods/pod1/main/cgroup.procs", "9\n"),
        ("sys/fs/cgroup/pods/pod1/main/cpu.max", "20000 10000\n"),
        ("sys/fs/cgroup/pods/pod1/main/cpu.weight", "100\n"),
        ("sys/fs/cgroup/pods/pod1/main/cpu.stat", "usage_usec 7\nnr_periods 0\n"),
        ("sys/fs/cgroup/pods/pod1/main/memory.max", "max\n"),
    ]);
    let mut cgroup = Cgroup::find(root.path());
    assert_eq!(cgroup.limits(), limits(50_000, 100_000, Weight::Weight(100), 512));
    assert_eq!(cgroup.throttling(), Some(THROTTLING));
    assert_eq!(cgroup.cpu_usage_ns(), Some(7000));
}

#[test]
fn v1_in_a_container_with_and_without_a_namespace() {
    for (path, mounted) in [("/", "/"), ("/pods/a\\x2db", "/pods/a\\134x2db")] {
        let membership = format!("5:cpuset:{path}\n4:cpu,cpuacct:{path}\n3:memory:{path}\n");
        let mounts = format!(
            "1 0 0:1 {mounted} /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n\
             2 0 0:2 {mounted} /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n\
             3 0 0:3 {mounted} /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
        );
        let root = file_tree(&[
            ("proc/self/cgroup", &membership),
            ("proc/self/mountinfo", &mounts),
            ("sys/fs/cgroup/cpuset/cpuset.cpus", "0-3\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cgroup.procs", "1\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "1000000\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "333333\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.shares", "2048\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.stat", V1_STAT),
            ("sys/fs/cgroup/cpu,cpuacct/cpuacct.usage", "123\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("sys/fs/cgroup/memory/memory.stat", "hierarchical_memory_limit 2147483648\n"),
            ("sys/fs/cgroup/memory/memory.oom_control", "oom_kill_disable 0\noom_kill 1\n"),
        ]);
        let mut cgroup = Cgroup::find(root.path());
        assert_eq!(cgroup.limits(), limits(1_000_000, 333_333, Weight::Shares(2048), 2048));
        assert_eq!(cgroup.throttling(), Some(THROTTLING));
        assert_eq!((cgroup.cpu_usage_ns(), cgroup.oom_kills()), (Some(123), Some(1)));
        assert_eq!(cgroup.cpu_members(), Some(vec![1]));
    }
}

#[test]
fn hybrid_takes_each_controller_where_it_is() {
    let root = file_tree(&[
        ("proc/self/cgroup", "2:cpu:/yarn/c1\n0::/service\n"),
        (
            "proc/self/mountinfo",
            "1 0 0:1 / /cg/v1\\040cpu rw - cgroup none rw,cpu\n\
             2 0 0:2 / /cg/unified rw - cgroup2 none rw\n",
        ),
        ("cg/v1 cpu/yarn/cpu.cfs_quota_us", "300000\n"),
        ("cg/v1 cpu/yarn/cpu.cfs_period_us", "100000\n"),
        ("cg/v1 cpu/yarn/c1/cgroup.procs", "8\n"),
        ("cg/v1 cpu/yarn/c1/cpu.cfs_quota_us", "-1\n"),
        ("cg/v1 cpu/yarn/c1/cpu.cfs_period_us", "100000\n"),
        ("cg/v1 cpu/yarn/c1/cpu.shares", "1024\n"),
        ("cg/unified/service/cpu.stat", V2_STAT),
        ("cg/unified/service/memory.max", "1073741824\n"),
    ]);
    let mut cgroup = Cgroup::find(root.path());
    assert_eq!(cgroup.limits(), limits(300_000, 100_000, Weight::Shares(1024), 1024));
    assert_eq!(cgroup.cpu_usage_ns(), Some(2_500_000_000));
}

#[test]
fn the_root_group_is_unlimited_and_never_the_executors_own() {
    let root = file_tree(&[
        ("proc/self/cgroup", "0::/\n"),
        ("proc/self/mountinfo", V2_MOUNT),
        ("sys/fs/cgroup/cgroup.procs", "9\n"),
    ]);
    let mut cgroup = Cgroup::find(root.path());
    assert_eq!(cgroup.limits(), Some(Limits::default()));
    assert_eq!((cgroup.throttling(), cgroup.cpu_members()), (None, None));
}

#[test]
fn a_group_that_cannot_be_seen_is_unmeasured_and_not_unlimited() {
    for membership in ["0::/../other\n", "0::/gone\n", "nonsense"] {
        let root = file_tree(&[
            ("proc/self/cgroup", membership),
            ("proc/self/mountinfo", V2_MOUNT),
            ("sys/fs/cgroup/cgroup.procs", "9\n"),
            ("sys/fs/other/cgroup.procs", "9\n"),
        ]);
        assert_eq!(Cgroup::find(root.path()).limits(), None, "{membership}");
    }
}
