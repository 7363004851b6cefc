//! A real MinIO server on loopback, and requests to it by hand.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;

use crate::proxy::Relay;
use crate::{block_on, tools, wait_until};

const PORT_ATTEMPTS: usize = 3;

pub struct Minio {
    /// As host:port.
    pub address: String,
    scheme: &'static str,
    folder: tempfile::TempDir,
    process: Option<Child>,
    http: reqwest::Client,
}

impl Minio {
    pub const ROOT: (&str, &str) = ("root-user", "the-root-password");

    pub fn start() -> Self {
        Self::start_with(None)
    }

    /// Starts a server. Given a certificate and its key in PEM, the server speaks https.
    pub fn start_with(tls: Option<(&str, &str)>) -> Self {
        let folder = tempfile::tempdir().expect("a folder");
        for (name, pem) in
            tls.into_iter().flat_map(|(certificate, key)| [("public.crt", certificate), ("private.key", key)])
        {
            std::fs::write(folder.path().join(name), pem).expect("a file");
        }
        let http = reqwest::Client::builder()
            .pool_max_idle_per_host(0)
            .no_proxy()
            .tls_danger_accept_invalid_certs(true)
            .build()
            .expect("a client");
        let mut minio = Self {
            address: String::new(),
            scheme: if tls.is_some() { "https" } else { "http" },
            folder,
            process: None,
            http,
        };
        // Another program can take the port between our look and the server's start.
        let is_up = (0..PORT_ATTEMPTS).any(|_| {
            let free = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port");
            minio.address = free.to_string();
            minio.launch()
        });
        assert!(is_up, "minio did not come up");
        minio
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    pub fn restart(&mut self) {
        self.stop();
        assert!(self.launch(), "minio did not come up again");
    }

    /// False if the server exits, as it does when its port is taken.
    fn launch(&mut self) -> bool {
        let mut command = Command::new(tools::path("minio/bin/minio"));
        command
            .args(["server", "--quiet", "--address", &self.address, "--certs-dir"])
            .arg(self.folder.path())
            .arg(self.path("data"));
        command
            .env_clear()
            .env("HOME", self.folder.path())
            .env("PATH", "/usr/bin:/bin")
            .envs([("MINIO_ROOT_USER", Self::ROOT.0), ("MINIO_ROOT_PASSWORD", Self::ROOT.1)]);
        command.envs([
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
            ("MINIO_CALLHOME_ENABLE", "off"),
            ("MINIO_CI_CD", "on"),
        ]);
        self.process = Some(
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("minio starts"),
        );
        let probe = "/minio/admin/v3/info-canned-policy?name=readonly";
        let mut is_up = false;
        wait_until(|| {
            is_up = self.try_request(Some(Self::ROOT), "GET", probe, "").is_ok_and(|(status, _)| status == 200);
            is_up || self.process.as_mut().is_some_and(|process| process.try_wait().is_ok_and(|end| end.is_some()))
        });
        is_up
    }

    /// The environment variables that point a provider at this server.
    pub fn environment(&self) -> Vec<(String, String)> {
        let variables =
            [("MINIO_ENDPOINT", self.address.as_str()), ("MINIO_USER", Self::ROOT.0), ("MINIO_PASSWORD", Self::ROOT.1)];
        variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
    }

    /// A second address for this server, at which requests can be held.
    pub fn relay(&self) -> Relay {
        Relay::to(&self.address)
    }

    fn try_request(
        &self,
        keys: Option<(&str, &str)>,
        method: &str,
        target: &str,
        body: &str,
    ) -> reqwest::Result<(u16, String)> {
        let url = format!("{}://{}{target}", self.scheme, self.address);
        let mut request = self
            .http
            .request(method.parse().expect("a method"), &url)
            .header("content-length", body.len())
            .body(body.to_owned());
        if let Some((id, secret)) = keys {
            let (identity, mut settings) =
                (Credentials::new(id, secret, None, None, "test").into(), SigningSettings::default());
            (settings.payload_checksum_kind, settings.percent_encoding_mode) =
                (PayloadChecksumKind::XAmzSha256, PercentEncodingMode::Single);
            let params = SigningParams::builder()
                .identity(&identity)
                .region("us-east-1")
                .name("s3")
                .time(SystemTime::now())
                .settings(settings);
            let signable = SignableRequest::new(method, &url, std::iter::empty(), SignableBody::Bytes(body.as_bytes()))
                .expect("a request");
            let (signature, _) =
                sign(signable, &params.build().expect("parameters").into()).expect("a signature").into_parts();
            request = signature.headers().fold(request, |request, (name, value)| request.header(name, value));
        }
        block_on(async {
            let response = request.send().await?;
            Ok((response.status().as_u16(), response.text().await?))
        })
    }

    /// The status of a request, signed with `keys` or anonymous. `target` is a path, with any query.
    pub fn status(&self, keys: Option<(&str, &str)>, method: &str, target: &str) -> u16 {
        self.try_request(keys, method, target, "").expect("minio answers").0
    }

    /// A request by root that must succeed. Gives the reply.
    pub fn by_hand(&self, method: &str, target: &str, body: &str) -> String {
        let (status, reply) = self.try_request(Some(Self::ROOT), method, target, body).expect("minio answers");
        assert!(status < 300, "{method} {target}: {status} {reply}");
        reply
    }

    /// Like `by_hand`, for a call to the admin API.
    pub fn admin(&self, method: &str, call: &str, body: &str) -> String {
        self.by_hand(method, &format!("/minio/admin/v3/{call}"), body)
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        self.stop();
    }
}
