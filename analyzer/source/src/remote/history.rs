//! A History Server, by any URL that its pages or its API have, and plain downloads.

use std::io::{self, BufReader, Read};
use std::thread;
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, Url};
use serde::Deserialize;

use super::root_cause;
use crate::{Error, File};

const RETRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// For each read. A server may replay a large log before it answers.
const PATIENCE: Duration = Duration::from_secs(300);
const MAX_LISTING_BYTES: u64 = 256 << 20;

#[derive(Debug, PartialEq)]
enum Target {
    Download(Url),
    Applications(Url),
}

fn target(mut url: Url) -> Target {
    let path = url.path().to_owned();
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let api = segments.windows(3).rposition(|three| three == ["api", "v1", "applications"]);
    // A gateway's own prefix may have the word too, and so may the path of a file.
    let page = segments.iter().rposition(|segment| *segment == "history");
    let is_page = |rest: &[&str]| rest.len() != 1 || !rest[0].contains('.');
    let (root, rest) = match (api, page) {
        (Some(at), _) => (&segments[..at], &segments[at + 3..]),
        (None, Some(at)) if at + 1 < segments.len() && is_page(&segments[at + 1..]) => {
            (&segments[..at], &segments[at + 1..])
        }
        _ if path.ends_with('/') => (&segments[..], &[][..]),
        _ => return Target::Download(url),
    };
    let mut parts = [root, &["api", "v1", "applications"]].concat();
    if let [id, more @ ..] = rest {
        parts.push(id);
        parts.extend(more.first().filter(|attempt| attempt.parse::<u32>().is_ok()));
        parts.push("logs");
    }
    url.set_path(&parts.join("/"));
    url.set_fragment(None);
    if rest.is_empty() { Target::Applications(url) } else { Target::Download(url) }
}

/// A password or a signature may be in the URL.
fn name_of(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub(super) fn list(url: &str) -> Result<Vec<File>, Error> {
    let url = Url::parse(url).map_err(|error| Error::unreadable("the URL", error))?;
    let client = Client::builder().connect_timeout(Duration::from_secs(10)).timeout(PATIENCE);
    let client =
        client.build().map_err(|error| Error::unreadable(&name_of(&url), root_cause(&error)))?;
    match target(url) {
        Target::Applications(url) => applications(&client, &url),
        Target::Download(url) => {
            let mut file = file(&client, url);
            file.named = true;
            Ok(vec![file])
        }
    }
}

#[derive(Deserialize)]
struct Application {
    id: String,
    #[serde(default)]
    attempts: Vec<Attempt>,
}

#[derive(Deserialize)]
struct Attempt {
    #[serde(rename = "lastUpdatedEpoch")]
    modified_ms: Option<i64>,
}

/// The API has no pages. Its filters, such as `?minDate=`, pass through from the user's URL.
fn applications(client: &Client, url: &Url) -> Result<Vec<File>, Error> {
    let name = name_of(url);
    let listing = Download::start(client, url).map_err(|error| Error::from_io(&name, &error))?;
    let applications: Vec<Application> = serde_json::from_reader(BufReader::new(
        listing.take(MAX_LISTING_BYTES),
    ))
    .map_err(|error| {
        let cause = format!("no list of applications ({error}): give a History Server's URL");
        Error::unreadable(&name, cause)
    })?;
    let to_file = |application: &Application| {
        let mut logs = url.clone();
        logs.set_query(None);
        logs.path_segments_mut().ok()?.extend([&application.id, "logs"]);
        let mut file = file(client, logs);
        file.modified_ms = application.attempts.iter().filter_map(|a| a.modified_ms).max();
        Some(file)
    };
    let files: Vec<File> = applications.iter().filter_map(to_file).collect();
    if files.is_empty() { Err(Error::NoLogs(name)) } else { Ok(files) }
}

fn file(client: &Client, url: Url) -> File {
    let client = client.clone();
    File::new(name_of(&url), None, move || Ok(Box::new(Download::start(&client, &url)?)))
}

/// A response that starts over if it breaks, and skips what was already read: a History Server
/// makes each zip afresh, and serves no ranges.
struct Download {
    client: Client,
    url: Url,
    response: Option<Response>,
    read_bytes: u64,
    failures: u32,
}

impl Download {
    fn start(client: &Client, url: &Url) -> io::Result<Self> {
        let (client, url) = (client.clone(), url.clone());
        let mut download = Self { client, url, response: None, read_bytes: 0, failures: 0 };
        download.response = Some(download.request()?);
        Ok(download)
    }

    fn request(&mut self) -> io::Result<Response> {
        loop {
            let cause = match self.client.get(self.url.clone()).send() {
                Ok(mut response) if response.status().is_success() => {
                    match io::copy(&mut (&mut response).take(self.read_bytes), &mut io::sink()) {
                        Ok(skipped) if skipped == self.read_bytes => return Ok(response),
                        Ok(_) => "the log became shorter while it was read".to_owned(),
                        Err(error) => root_cause(&error),
                    }
                }
                Ok(response) => match response.status() {
                    StatusCode::NOT_FOUND => return Err(io::ErrorKind::NotFound.into()),
                    status if status.is_server_error() || status.as_u16() == 429 => {
                        status.to_string()
                    }
                    status => {
                        return Err(io::Error::other(format!(
                            "{status}: put user:password@ in the URL, or pipe the download from \
                             curl into `corefit analyze -`"
                        )));
                    }
                },
                Err(error) => root_cause(&error.without_url()),
            };
            self.pause_or_give_up(&cause)?;
        }
    }

    fn pause_or_give_up(&mut self, cause: &str) -> io::Result<()> {
        if self.failures == RETRIES {
            return Err(io::Error::other(format!("{cause}: check the URL and the server")));
        }
        thread::sleep(FIRST_PAUSE * 2_u32.pow(self.failures));
        self.failures += 1;
        Ok(())
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let mut response = self.response.take().map_or_else(|| self.request(), Ok)?;
            match response.read(buffer) {
                Ok(count) => {
                    self.read_bytes += count as u64;
                    self.response = Some(response);
                    return Ok(count);
                }
                Err(error) => self.pause_or_give_up(&root_cause(&error))?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_url_leads_to_its_logs() {
        let url = |path: &str| Url::parse(&format!("http://127.0.0.1:18080{path}")).unwrap();
        for (given, download) in [
            ("/history/app-1", "/api/v1/applications/app-1/logs"),
            ("/history/app-1/jobs/#top", "/api/v1/applications/app-1/logs"),
            ("/history/app-1/2/stages/", "/api/v1/applications/app-1/2/logs"),
            ("/gate/history/history/app-1/", "/gate/history/api/v1/applications/app-1/logs"),
            ("/api/v1/applications/app-1", "/api/v1/applications/app-1/logs"),
            ("/api/v1/applications/app-1/2/logs", "/api/v1/applications/app-1/2/logs"),
            ("/history/app-1.zstd?signature=x", "/history/app-1.zstd?signature=x"),
        ] {
            assert_eq!(target(url(given)), Target::Download(url(download)));
        }
        for (given, listing) in [
            ("", "/api/v1/applications"),
            ("/gate/history/", "/gate/history/api/v1/applications"),
            ("/api/v1/applications?limit=5", "/api/v1/applications?limit=5"),
        ] {
            assert_eq!(target(url(given)), Target::Applications(url(listing)));
        }
    }
}
