//! Which files a child may reach, worked out as a plain list of allowed paths.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What every child may read. Landlock still refuses other processes' secrets under `/proc`.
pub const SYSTEM_FOLDERS: [&str; 16] = [
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr",
    "/etc",
    "/opt",
    "/proc",
    "/sys",
    "/snap",
    "/nix/store",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/var/lib/ca-certificates",
    // Often a link into `/run`.
    "/etc/resolv.conf",
];

/// Always hidden. Root owns these files, so it could read them even without capabilities.
const SYSTEM_SECRETS: [&str; 8] = [
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/gitlab-runner",
    "/etc/act_runner",
];

/// What a child may access besides the system's folders. Paths that do not exist are ignored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    #[serde(with = "as_bytes")]
    pub read: Vec<PathBuf>,
    #[serde(with = "as_bytes")]
    pub write: Vec<PathBuf>,
    /// Excluded from every readable folder that holds them. A path inside one of them is still
    /// readable if `read` names it.
    #[serde(with = "as_bytes")]
    pub hide: Vec<PathBuf>,
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Landlock asks"))]
impl Access {
    /// The files and folders to allow reading beneath.
    pub(super) fn readable(&self) -> Vec<PathBuf> {
        let canonical = |fixed: &[&str], given: &[PathBuf]| -> Vec<PathBuf> {
            let paths = fixed.iter().map(Path::new).chain(given.iter().map(PathBuf::as_path));
            paths.filter_map(|path| path.canonicalize().ok()).collect()
        };
        let hidden = canonical(&SYSTEM_SECRETS, &self.hide);
        let mut allowed = Vec::new();
        for path in canonical(&SYSTEM_FOLDERS, &self.read) {
            allow_around(path, &hidden, &mut allowed);
        }
        allowed
    }
}

/// Landlock can only allow, so a folder that holds a hidden path is allowed entry by entry.
fn allow_around(path: PathBuf, hidden: &[PathBuf], allowed: &mut Vec<PathBuf>) {
    if hidden.contains(&path) {
        return;
    }
    if !hidden.iter().any(|secret| secret.starts_with(&path)) {
        return allowed.push(path);
    }
    // A folder that cannot be listed stays unreadable. Links are skipped, since a rule on one would
    // allow its target.
    for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            allow_around(entry.path(), hidden, allowed);
        }
    }
}

/// Serde refuses a path that is not UTF-8, but takes any `OsString`.
mod as_bytes {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use serde::{Deserialize as _, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(paths: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(paths.iter().map(|path| path.as_os_str()))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
        Ok(Vec::<OsString>::deserialize(from)?.into_iter().map(PathBuf::from).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_folder_is_cut_out_of_a_readable_one() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for path in ["tools", "ci/cache", "ci/checkout/src", "ci/checkout/venv"] {
            fs::create_dir_all(root.join(path)).unwrap();
        }
        std::os::unix::fs::symlink("ci/checkout", root.join("shortcut")).unwrap();
        let access = Access {
            read: vec![root.clone(), root.join("ci/checkout/venv"), root.join("shortcut")],
            write: vec![],
            hide: vec![root.join("ci/checkout")],
        };

        let mut allowed = access.readable();
        allowed.retain(|path| path.starts_with(&root));
        allowed.sort();

        assert_eq!(allowed, ["ci/cache", "ci/checkout/venv", "tools"].map(|path| root.join(path)));
    }
}
