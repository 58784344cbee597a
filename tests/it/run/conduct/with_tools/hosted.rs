//! The `cloud` backend, against as much of HCP Terraform's API as `init` and a local plan call.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;

use crate::run::conduct::RESOURCE;
use crate::run::engines::Tool;
use crate::support::{Ran, Sandbox, tools, without_network};

const HOST: &str = "localhost:8443";

fn answer(path: &str) -> Option<serde_json::Value> {
    let name = path.rsplit('/').next()?;
    let data =
        |kind, attributes| json!({"data": {"type": kind, "id": name, "attributes": attributes}});
    Some(match name {
        "terraform.json" => json!({"tfe.v2": "/api/v2/"}),
        "ping" => json!({}),
        "entitlement-set" => data("entitlement-sets", json!({"operations": true})),
        "local" | "remote" => data(
            "workspaces",
            json!({"name": name, "execution-mode": name, "terraform-version": "latest"}),
        ),
        _ => return None,
    })
}

/// Serves over TLS, and returns the first line of each request.
fn serve(repo: &mut Sandbox) -> Arc<Mutex<Vec<String>>> {
    let (certificate, key) = (repo.outside("certificate.pem"), repo.outside("key.pem"));
    let mut openssl = repo.command(tools::program("openssl"));
    openssl.args("req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost".split(' '));
    openssl
        .args("-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE".split(' '));
    Ran::of(openssl.arg("-out").arg(&certificate).arg("-keyout").arg(&key)).success();
    repo.set_env("SSL_CERT_FILE", &certificate.display().to_string());
    #[allow(deprecated, reason = "it is the provider that the product is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_slice(&fs::read(certificate).unwrap()).unwrap()],
            PrivateKeyDer::from_pem_slice(&fs::read(key).unwrap()).unwrap(),
        );
    let (config, requests) = (Arc::new(config.unwrap()), Arc::<Mutex<Vec<String>>>::default());
    let (listener, seen) = (TcpListener::bind("127.0.0.1:8443").unwrap(), requests.clone());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let connection = rustls::ServerConnection::new(config.clone()).unwrap();
            let mut stream = rustls::StreamOwned::new(connection, socket);
            let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(request) = head.first() else { continue };
            seen.lock().unwrap().push(request.clone());
            let has_token = head.iter().any(|line| line.ends_with("Bearer made-up"));
            let body = answer(request.split([' ', '?']).nth(1).unwrap()).filter(|_| has_token);
            let (code, body) = body.map_or((404, "{}".into()), |body| (200, body.to_string()));
            let _ = write!(
                stream,
                "HTTP/1.1 {code} X\r\nTFP-API-Version: 2.6\r\nContent-Type: application/json\r\n\
                 Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    requests
}

#[test]
fn remote_execution_is_refused_before_a_run_is_made() {
    without_network(|| {
        let mut repo = Sandbox::with_engine(Tool::Terraform);
        let requests = serve(&mut repo);
        repo.write(
            "../home/.terraformrc",
            format!("credentials {HOST:?} {{\n  token = \"made-up\"\n}}\n"),
        );
        for name in ["local", "remote"] {
            let cloud = format!(
                "hostname = {HOST:?}\norganization = \"o\"\nworkspaces {{ name = {name:?} }}"
            );
            repo.write(
                &format!("{name}/main.tf"),
                format!("terraform {{\ncloud {{\n{cloud}\n}}\n}}\n{RESOURCE}"),
            );
        }

        let ran = repo.tfripple(&["plan", "--all"]).exits(1).says("local   1 to create");

        ran.says("remote  failed: its workspace has the execution mode `remote`");
        let requests = requests.lock().unwrap();
        assert!(requests.iter().all(|line| line.starts_with("GET ")), "{requests:?}");
    });
}
