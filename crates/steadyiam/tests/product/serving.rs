//! The provider as a process.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use steadyiam_testkit::{Cli, Source};

use crate::support::{STEADYIAM, cloud, crypto, stack};

under_both!(logs_name_the_calls_and_hold_no_secret, a_rename_keeps_the_users_grants);

fn logs_name_the_calls_and_hold_no_secret(cli: Cli) {
    let cloud = cloud();
    let config = "provider \"aws\" {\n  token = \"the-token\"\n  access_key = \"id\"\n  secret_key = \"the-block-secret\"\n}\nresource \"aws_iam_user\" \"a\" { name = \"a\" }";
    let mut stack = stack(cli, &cloud, Source::Ours, config);
    stack.set("TF_LOG", "trace");
    stack
        .apply()
        .success()
        .says("create_user for user")
        .never_says("the-token")
        .never_says("the-block-secret")
        .never_says("the-secret-access-key");
}

fn a_rename_keeps_the_users_grants(cli: Cli) {
    let config = r#"
resource "aws_iam_user" "a" { name = "old" }
resource "aws_iam_group" "g" { name = "g" }
resource "aws_iam_group_membership" "m" {
  name  = "m"
  group = aws_iam_group.g.name
  users = [aws_iam_user.a.name]
}
"#;
    let cloud = cloud();
    let stack = stack(cli, &cloud, Source::Ours, config);
    stack.apply().success();
    stack.edit("old", "new");
    stack.apply().success().says("0 added, 2 changed, 0 destroyed");
    stack.plan().success();
    assert_eq!(cloud.list("GetGroup", &[("GroupName", "g")], "UserName"), ["new"]);
}

#[test]
fn only_the_announced_client_is_let_in_and_ctrl_c_is_left_to_core() {
    use base64::Engine;
    let [core, stranger] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let folder = tempfile::tempdir().unwrap();
    let mut plugin =
        (Command::new(STEADYIAM).env_clear().env("TMPDIR", folder.path()).env("PLUGIN_CLIENT_CERT", core.cert.pem()))
            .env("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
    let line = BufReader::new(plugin.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let fields: Vec<&str> = line.split('|').collect();
    rustix::process::kill_process(rustix::process::Pid::from_child(&plugin), rustix::process::Signal::INT).unwrap();

    let mut roots = rustls::RootCertStore::empty();
    roots
        .add(CertificateDer::from(base64::engine::general_purpose::STANDARD_NO_PAD.decode(fields[5]).unwrap()))
        .unwrap();
    let admitted = [stranger, core].map(|client| {
        let key = rustls::pki_types::PrivatePkcs8KeyDer::from(client.signing_key.serialize_der());
        let config = rustls::ClientConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots.clone());
        let config = config.with_client_auth_cert(vec![client.cert.der().clone()], key.into()).unwrap();
        let connection = rustls::ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        let mut stream = rustls::StreamOwned::new(connection, UnixStream::connect(fields[3]).unwrap());
        stream.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").and_then(|()| stream.read_exact(&mut [0; 9])).is_ok()
    });
    plugin.kill().and_then(|()| plugin.wait()).unwrap();
    assert_eq!(admitted, [false, true]);
}
