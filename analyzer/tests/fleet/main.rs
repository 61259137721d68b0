//! `corefit fleet` and `corefit agent`, run as a user runs them.

mod agent;
mod cache;
mod logs;
mod report;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use logs::Run;

/// A home folder, with event logs in `logs`.
struct Home(TempDir);

impl Home {
    fn with(runs: &[Run]) -> Self {
        let home = Self(TempDir::new().unwrap());
        for run in runs {
            home.write(&format!("logs/{}", run.id()), run.log());
        }
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_corefit"));
        command.args(words).current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        command
    }

    /// Returns stdout and stderr of a command that succeeds.
    fn run(&self, words: &[&str]) -> (String, String) {
        succeeded(self.command(words).output().unwrap())
    }

    /// Returns the JSON and stderr.
    fn fleet(&self, words: &[&str]) -> (Value, String) {
        let (json, said) = self.run(&[&["fleet", "--format", "json"], words].concat());
        (serde_json::from_str(&json).unwrap(), said)
    }

    /// Returns the message of a command that exits with 1.
    fn refusal(&self, words: &[&str]) -> String {
        let output = self.command(words).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
        String::from_utf8(output.stderr).unwrap()
    }
}

fn succeeded(output: Output) -> (String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{stderr}");
    (stdout, stderr)
}

/// Some keys of each object in a list, a line for each object.
fn lines(list: &Value, pointers: &[&str]) -> Vec<String> {
    let cell = |item: &Value, pointer: &str| match item.pointer(&format!("/{pointer}")).unwrap() {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let line = |item| pointers.iter().map(|it| cell(item, it)).collect::<Vec<_>>().join(" ");
    list.as_array().unwrap().iter().map(line).collect()
}
