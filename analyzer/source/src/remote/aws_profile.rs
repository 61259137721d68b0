//! The profiles in `~/.aws`, which `object_store` does not read.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use configparser::ini::Ini;
use object_store::aws::AmazonS3ConfigKey as Key;
use serde::Deserialize;

/// With any of these, getting keys takes a sign-in or another service.
const INDIRECT: [&str; 5] =
    ["role_arn", "sso_session", "sso_start_url", "credential_process", "login_session"];

/// The current profile's region and endpoint and, if asked for, its keys.
pub(super) fn settings(with_keys: bool) -> Result<Vec<(Key, String)>, String> {
    let named = env::var("AWS_PROFILE").ok().filter(|name| !name.is_empty());
    let name = named.as_deref().unwrap_or("default");
    let mut profile = HashMap::new();
    let mut config = read("AWS_CONFIG_FILE", ".aws/config")?;
    let mut credentials = read("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")?;
    let sections = [
        config.remove_section(name),
        config.remove_section(&format!("profile {name}")),
        credentials.remove_section(name),
    ];
    if with_keys && named.is_some() && sections.iter().all(Option::is_none) {
        return Err(format!("~/.aws has no profile {name}: correct AWS_PROFILE"));
    }
    profile.extend(sections.into_iter().flatten().flatten());

    let is_indirect = INDIRECT.iter().any(|key| profile.contains_key(*key));
    let mut take = |key, name: &str| Some((key, profile.remove(name)??));
    let mut settings = vec![take(Key::Region, "region"), take(Key::Endpoint, "endpoint_url")];
    if with_keys && is_indirect {
        let keys = export(name)?;
        settings.push(Some((Key::AccessKeyId, keys.access_key_id)));
        settings.push(Some((Key::SecretAccessKey, keys.secret_access_key)));
        settings.push(keys.session_token.map(|token| (Key::Token, token)));
    } else if with_keys {
        settings.push(take(Key::AccessKeyId, "aws_access_key_id"));
        settings.push(take(Key::SecretAccessKey, "aws_secret_access_key"));
        settings.push(take(Key::Token, "aws_session_token"));
    }
    Ok(settings.into_iter().flatten().collect())
}

fn read(variable: &str, in_home: &str) -> Result<Ini, String> {
    let path =
        env::var_os(variable).map(PathBuf::from).or(env::home_dir().map(|h| h.join(in_home)));
    let mut file = Ini::new_cs();
    if let Some(path) = path
        && let Ok(text) = fs::read_to_string(&path)
    {
        file.read(text).map_err(|error| format!("{} is malformed: {error}", path.display()))?;
    }
    Ok(file)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ExportedKeys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
}

/// Leaves single sign-on and roles to Amazon's own command, which such a user already has.
fn export(profile: &str) -> Result<ExportedKeys, String> {
    let failed = |cause: &str| {
        format!(
            "`aws configure export-credentials` gave no keys for profile {profile} ({cause}): \
             install the AWS CLI and sign in, or set AWS_ACCESS_KEY_ID"
        )
    };
    let output = Command::new("aws")
        .args(["configure", "export-credentials", "--format=process"])
        .arg(format!("--profile={profile}"))
        .stdin(Stdio::null())
        .output()
        .map_err(|error| failed(&error.to_string()))?;
    serde_json::from_slice(&output.stdout)
        .map_err(|_| failed(String::from_utf8_lossy(&output.stderr).trim()))
}
