//! Finds the folders of this process's cgroup: v1, v2 or hybrid, in a namespace or not.

use std::path::{Path, PathBuf};

/// One controller's place in the file system.
#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    pub is_v2: bool,
    /// The process's own group, then each parent that is visible.
    pub chain: Vec<PathBuf>,
}

impl Group {
    pub fn own(&self) -> &Path {
        &self.chain[0]
    }
}

/// `membership` is `/proc/self/cgroup`, and `mounts` is `/proc/self/mountinfo`.
pub fn locate(root: &Path, membership: &str, mounts: &str, controller: &str) -> Option<Group> {
    let lists = |names: &str| names.split(',').any(|name| name == controller);
    let entries = || membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    // On a hybrid system, a controller that v1 has is absent from v2.
    let v1_path = entries().find(|(controllers, _)| lists(controllers));
    let is_v2 = v1_path.is_none();
    let (_, path) =
        v1_path.or_else(|| entries().find(|(controllers, _)| controllers.is_empty()))?;

    let candidates = mounts.lines().filter_map(|line| {
        let (mount, file_system) = line.split_once(" - ")?;
        let mut file_system = file_system.split(' ');
        let matches = match file_system.next()? {
            "cgroup2" => is_v2,
            "cgroup" => !is_v2 && lists(file_system.nth(1)?),
            _ => false,
        };
        let mut mount = mount.split(' ').skip(3).map(unescape);
        let (mounted_part, mount_point) = (mount.next()?, mount.next()?);
        // Without a namespace a container mounts only its own part of the hierarchy.
        let below = Path::new(path).strip_prefix(mounted_part).ok().filter(|_| matches)?;
        let top = root.join(mount_point.trim_start_matches('/'));
        let chain: Vec<PathBuf> = below.ancestors().map(|part| top.join(part)).collect();
        (!below.starts_with("..") && chain[0].is_dir()).then_some(chain)
    });
    candidates.max_by_key(Vec::len).map(|chain| Group { is_v2, chain })
}

/// mountinfo writes these characters in octal; systemd's unit names hold backslashes.
fn unescape(field: &str) -> String {
    field.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\")
}
