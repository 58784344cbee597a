//! Carries one request to GitHub, and its answer back.

use http::{Method, header};
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;

use super::error::Error;
use super::request::{Answer, Request};
use crate::system::http::{self as web, root_cause};

pub struct Transport {
    // Declared before the runtime, so that it is dropped first.
    api: Octocrab,
    runtime: tokio::runtime::Runtime,
}

impl Transport {
    pub fn new(api_url: &str, token: String) -> Result<Self, Error> {
        let setup = |error: &dyn std::error::Error| Error::Setup(root_cause(error));
        // A redirect would turn a write into a read.
        let mut http = web::client().redirect(reqwest::redirect::Policy::none());
        if api_url.starts_with("http://") {
            http = http.tls_certs_only([]);
        }
        let runtime = web::runtime().map_err(|error| setup(&error))?;
        let api = {
            let _inside = runtime.enter();
            Octocrab::builder()
                .add_retry_config(RetryConfig::None)
                .personal_token(token)
                .base_uri(api_url)
                .map_err(|_| Error::Setup(format!("`{api_url}` is not a URL")))?
                .build_with_reqwest(http.build().map_err(|error| setup(&error))?)
                .map_err(|error| setup(&error))?
        };
        Ok(Self { api, runtime })
    }

    pub fn send(&self, request: &Request) -> Result<Answer, Error> {
        self.runtime.block_on(self.exchange(request))
    }

    /// One try. Only a read follows redirects.
    async fn exchange(&self, request: &Request<'_>) -> Result<Answer, Error> {
        let lost = |error: &dyn std::error::Error| Error::Unreachable {
            request: request.name.clone(),
            cause: root_cause(error),
        };
        let mut url = request.url.clone();
        for _ in 0..5 {
            let builder = http::Request::builder().method(request.method.clone()).uri(&url);
            let builder = builder.header(header::ACCEPT, "application/vnd.github+json");
            let built = self.api.build_request(builder, request.body);
            let built = built.map_err(|error| Error::Setup(root_cause(&error)))?;
            let (head, body) = self.api.execute(built).await.map_err(|e| lost(&e))?.into_parts();
            let location = head.headers.get(header::LOCATION).and_then(|url| url.to_str().ok());
            if let Some(location) = location
                && head.status.is_redirection()
                && request.method == Method::GET
            {
                let target = reqwest::Url::parse(&url).and_then(|url| url.join(location));
                url = target.map_err(|error| request.unusable(error))?.into();
                continue;
            }
            let mut stream =
                reqwest::Response::from(http::Response::new(reqwest::Body::wrap(body)));
            let mut body = Vec::new();
            while let Some(chunk) = stream.chunk().await.map_err(|error| lost(&error))? {
                body.extend_from_slice(&chunk);
                if body.len() as u64 > request.max_bytes {
                    return Err(request.unusable(format!("it exceeds {} bytes", request.max_bytes)));
                }
            }
            return Ok(Answer { status: head.status.as_u16(), headers: head.headers, body });
        }
        Err(request.unusable("it redirects too often"))
    }
}
