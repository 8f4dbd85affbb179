//! How much memory a program can take here before something is killed for it.

use std::path::Path;

use procfs::{FromRead, Meminfo};

/// The files with a cgroup's limit and its use, and the part of that which is only a cache.
const VERSIONS: [(&str, &str, &str); 2] = [
    ("memory.max", "memory.current", "inactive_file "),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_inactive_file ",
    ),
];

/// In bytes. A step shares its job's limit, and a rank is the likeliest to be killed at it.
pub fn spare_memory() -> u64 {
    let machine = Meminfo::from_file("/proc/meminfo")
        .ok()
        .and_then(|it| it.mem_available);
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let in_groups = spare_in(Path::new("/sys/fs/cgroup"), &groups);
    machine
        .into_iter()
        .chain(in_groups)
        .min()
        .unwrap_or(u64::MAX)
}

fn spare_in(root: &Path, groups: &str) -> Option<u64> {
    let folders = groups.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
        ["", "memory"]
            .contains(&controllers)
            .then(|| root.join(controllers).join(path))
    });
    let spare = |folder: &Path| {
        let text = |name| std::fs::read_to_string(folder.join(name)).ok();
        let number = |name| text(name)?.trim().parse::<u64>().ok();
        VERSIONS.iter().find_map(|&(limit, used, cached)| {
            let (limit, used, details) = (number(limit)?, number(used)?, text("memory.stat")?);
            let cached = details
                .lines()
                .find_map(|it| it.strip_prefix(cached)?.parse().ok());
            Some(limit.saturating_sub(used.saturating_sub(cached.unwrap_or(0))))
        })
    };
    folders
        .filter_map(|it| it.ancestors().filter_map(spare).min())
        .min()
}

#[test]
fn the_jobs_limit_counts_in_its_step() {
    let root = tempfile::tempdir().unwrap();
    for (folder, limit, used) in [("job", "1000", "900"), ("job/step", "max", "5")] {
        let folder = root.path().join(folder);
        std::fs::create_dir(&folder).unwrap();
        let files = [
            ("max", limit),
            ("current", used),
            ("stat", "anon 1\ninactive_file 30\n"),
        ];
        for (name, text) in files {
            std::fs::write(folder.join(format!("memory.{name}")), text).unwrap();
        }
    }
    assert_eq!(spare_in(root.path(), "0::/job/step\n"), Some(130));
    assert_eq!(spare_in(root.path(), "0::/other\n3:cpu:/job\n"), None);
}
