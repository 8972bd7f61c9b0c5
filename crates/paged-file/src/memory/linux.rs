//! The limits that Linux puts on a process's memory.
//!
//! Batch schedulers and systemd set a limit on some ancestor of the process's control group, so the
//! whole path is searched, and not only the root that a container sees.

use std::path::Path;

/// Returns the text of a file in `/proc` or `/sys`.
type ReadText<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// The least of the available memory, the address-space limit and the control groups' limits.
pub(super) fn usable(read: ReadText<'_>) -> Option<u64> {
    let field = |path: &str, name: &str| {
        let text = read(Path::new(path))?;
        let value = text.lines().find_map(|line| line.strip_prefix(name))?;
        value.split_whitespace().next()?.parse::<u64>().ok()
    };
    let available = field("/proc/meminfo", "MemAvailable:").map(|kib| kib.saturating_mul(1024));
    let address_space = field("/proc/self/limits", "Max address space");
    let groups = read(Path::new("/proc/self/cgroup")).unwrap_or_default();
    let group_limit = groups.lines().filter_map(|line| group_limit(line, read)).min();
    [available, address_space, group_limit].into_iter().flatten().min()
}

/// The tightest limit on the group that a line of `/proc/self/cgroup` names, or on one above it.
fn group_limit(line: &str, read: ReadText<'_>) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let (mount, names): (_, &[_]) = if controllers.is_empty() {
        ("/sys/fs/cgroup", &["memory.max", "memory.high"])
    } else if controllers.split(',').any(|controller| controller == "memory") {
        ("/sys/fs/cgroup/memory", &["memory.limit_in_bytes"])
    } else {
        return None;
    };
    let folders = Path::new(group).ancestors().map(|group| Path::new(mount).join(group));
    let files = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    // No limit is spelled `max`, which is no number.
    files.filter_map(|file| read(&file)?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usable_with(files: &[(&str, &str)]) -> Option<u64> {
        let host = [
            ("/proc/meminfo", "MemTotal:  9000 kB\nMemFree:  10 kB\nMemAvailable:  8000 kB\n"),
            ("/proc/self/limits", "Max address space   unlimited   unlimited   bytes\n"),
        ];
        usable(&|path| {
            let file = files.iter().chain(&host).find(|file| Path::new(file.0) == path)?;
            Some(file.1.to_owned())
        })
    }

    #[test]
    fn memory_that_other_processes_hold_is_left_out() {
        assert_eq!(usable_with(&[]), Some(8000 << 10));
    }

    #[test]
    fn a_limit_on_an_ancestor_group_counts() {
        let files = [
            ("/proc/self/cgroup", "0::/slurm/job:7/step\n"),
            ("/sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n"),
            ("/sys/fs/cgroup/slurm/job:7/memory.max", "5000\n"),
            ("/sys/fs/cgroup/slurm/memory.high", "6000\n"),
        ];
        assert_eq!(usable_with(&files), Some(5000));
    }

    #[test]
    fn a_container_that_sees_its_group_as_the_root_is_limited() {
        let v1 = [
            ("/proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n0::/\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n"),
        ];
        assert_eq!(usable_with(&v1), Some(4096));
        let v2 = [("/proc/self/cgroup", "0::/\n"), ("/sys/fs/cgroup/memory.max", "8192\n")];
        assert_eq!(usable_with(&v2), Some(8192));
    }

    #[test]
    fn mappings_count_against_the_address_space_limit() {
        let limits = ("/proc/self/limits", "Max address space   7000   unlimited   bytes\n");
        assert_eq!(usable_with(&[limits]), Some(7000));
    }
}
