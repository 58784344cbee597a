//! How long to wait before asking again.

use std::time::Duration;

use http::HeaderMap;

/// A longer wait is an error, since a job that sleeps looks hung.
pub const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    number(headers, "retry-after").map(Duration::from_secs)
}

/// The wait that GitHub's documentation asks for, if this answer is a rate limit.
pub fn rate_limit(status: u16, headers: &HeaderMap, message: &str, now: u64) -> Option<Duration> {
    if !matches!(status, 403 | 429) {
        return None;
    }
    let spent = number(headers, "x-ratelimit-remaining") == Some(0);
    let reset = number(headers, "x-ratelimit-reset").filter(|_| spent);
    let limited = status == 429 || spent || message.to_lowercase().contains("rate limit");
    retry_after(headers)
        .or(reset.map(|reset| Duration::from_secs(reset.saturating_sub(now).saturating_add(1))))
        .or(limited.then_some(Duration::from_secs(60)))
}

fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], message: &str) -> Option<u64> {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        rate_limit(status, &headers.collect(), message, 1000).map(|wait| wait.as_secs())
    }

    #[test]
    fn waits_as_long_as_github_asks() {
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1020")];
        assert_eq!(wait(403, &[("retry-after", "7"), spent[0], spent[1]], ""), Some(7));
        assert_eq!(wait(403, &spent, ""), Some(21));
        assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(429, &[], ""), Some(60));
    }

    #[test]
    fn a_missing_permission_is_no_rate_limit() {
        let left = [("x-ratelimit-remaining", "900"), ("x-ratelimit-reset", "1020")];
        assert_eq!(wait(403, &left, "Resource not accessible by integration"), None);
    }
}
