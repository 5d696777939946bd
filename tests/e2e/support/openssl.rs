//! Keys, certificates and signature checks, by the `openssl` program.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A folder that `openssl` runs in, removed when dropped.
pub struct Keys(TempDir);

impl Keys {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `ca.pem`, the certificate of a new CA, and its key `ca.key`.
    pub fn with_authority() -> Self {
        let keys = Self::new();
        keys.certify("ca", "");
        keys
    }

    /// Makes `NAME.key` and `NAME.pem`.
    pub fn certify(&self, name: &str, options: &str) {
        let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
        assert!(
            self.run(&format!(
                "req -x509 {key} -subj /CN={name} -days 2 -out {name}.pem {options}"
            ))
        );
    }

    /// Whether it succeeded.
    pub fn run(&self, args: &str) -> bool {
        let mut openssl = Command::new("openssl");
        openssl.current_dir(&self.0).args(args.split_whitespace());
        openssl
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .expect("openssl is installed")
            .success()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }
}
