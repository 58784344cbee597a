//! The one HTTP client. It obeys `HTTPS_PROXY` and `NO_PROXY`.

use std::time::Duration;

use anyhow::anyhow;

pub const ATTEMPTS: u32 = 5;

#[cfg(not(feature = "network"))]
pub const NO_NETWORK: &str =
    "this tfripple has no HTTP client; build it without --no-default-features";

/// The wait after a server error or a lost connection. Attempts count from 1.
pub fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(250 << attempt)
}

#[cfg(feature = "network")]
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

#[cfg(feature = "network")]
pub fn client() -> reqwest::ClientBuilder {
    #[allow(deprecated, reason = "ring needs no C++ toolchain; it lacks only post-quantum ciphers")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(20))
        .read_timeout(Duration::from_secs(60))
        .pool_max_idle_per_host(0)
}

/// Fetches a public file. Redirects are followed only to HTTPS.
pub fn download(url: &str) -> anyhow::Result<Vec<u8>> {
    get(url, None)
}

/// As [`download`], with a bearer token. The token is not sent on to another host.
pub fn get(url: &str, token: Option<&str>) -> anyhow::Result<Vec<u8>> {
    tracing::debug!("GET {url}");
    if let Some(path) = url.strip_prefix("file://") {
        return Ok(fs_err::read(path)?);
    }
    fetch(url, token)
}

#[cfg(not(feature = "network"))]
fn fetch(url: &str, _token: Option<&str>) -> anyhow::Result<Vec<u8>> {
    Err(anyhow!("cannot download {url}: {NO_NETWORK}"))
}

#[cfg(feature = "network")]
fn fetch(url: &str, token: Option<&str>) -> anyhow::Result<Vec<u8>> {
    use anyhow::Context;
    use reqwest::redirect::Policy;

    let only_https = Policy::custom(|next| {
        if next.url().scheme() == "https" {
            Policy::default().redirect(next)
        } else {
            next.error("it redirects to a URL that is not HTTPS")
        }
    });
    let client = client().redirect(only_https).build().context("cannot set up a connection")?;
    let (runtime, mut attempt) = (runtime()?, 1);
    loop {
        let request = match token {
            Some(token) => client.get(url).bearer_auth(token),
            None => client.get(url),
        };
        let get = async { request.send().await?.error_for_status()?.bytes().await };
        let error = match runtime.block_on(get) {
            Ok(bytes) => return Ok(bytes.into()),
            Err(error) => error,
        };
        let is_final = error.is_redirect() || error.status().is_some_and(|it| it.is_client_error());
        if is_final || attempt == ATTEMPTS {
            return Err(anyhow!("cannot download {url}: {}", root_cause(&error.without_url())));
        }
        std::thread::sleep(backoff(attempt));
        attempt += 1;
    }
}

/// The innermost cause. The outer ones carry backtraces and signed URLs.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => error.to_string().lines().next().unwrap_or_default().to_owned(),
    }
}
