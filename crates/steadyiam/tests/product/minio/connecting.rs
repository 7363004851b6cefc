//! Reaching the server: encryption, TLS, temporary credentials, and the errors on the way.

use serde_json::{Value, json};
use steadyiam_minio::envelope::{Scheme, open, seal};
use steadyiam_testkit::{Minio, Outcome};

use super::{allow, provider, unconfigured};

fn look_up(minio: &Minio, block: Value) -> Outcome {
    let driver = unconfigured(minio.environment());
    let configured = driver.configure(block);
    if configured.errors.is_empty() {
        driver.read_data("minio_iam_policy", &json!({"name": "readonly"}))
    } else {
        configured
    }
}

#[test]
fn the_three_encryptions_give_the_known_bytes_and_refuse_what_is_altered() {
    let (salt, nonce) = (std::array::from_fn(|n| n as u8), std::array::from_fn(|n| n as u8));
    for (scheme, expected) in [
        (Scheme::Argon2Aes, "54d96ab1839a1490b892e622513bb6aee328272fc669c4"),
        (Scheme::Argon2ChaCha, "ebdf446d87a2d8e27172f8285ccf80c7fddc43a5db686e"),
        (Scheme::Pbkdf2Aes, "b053cc063f700349784b70f674bef86ac91c8855dc3efe"),
    ] {
        let sealed = seal(scheme, "correct horse", salt, nonce, br#"{"a":1}"#).unwrap();
        assert_eq!(sealed[41..].iter().map(|byte| format!("{byte:02x}")).collect::<String>(), expected);
        assert_eq!(open("correct horse", &sealed).unwrap(), br#"{"a":1}"#);
    }
    for length in [0, 16_383, 16_384, 16_385, 40_000] {
        let sealed = seal(Scheme::Pbkdf2Aes, "p", salt, nonce, &vec![7; length]).unwrap();
        assert_eq!((open("p", &sealed), open("q", &sealed)), (Some(vec![7; length]), None));
        assert!(
            [0, 40, 41, 41 + 16_400]
                .iter()
                .filter(|cut| **cut < sealed.len())
                .all(|cut| open("p", &sealed[..*cut]).is_none())
        );
    }
}

#[test]
fn each_way_of_failing_to_connect_is_named() {
    let mut minio = Minio::start();
    let wrong = look_up(&minio, json!({"minio_password": "not-the-password"}));
    assert!(!wrong.errors.concat().contains("not-the-password"));
    wrong.fails(&["SignatureDoesNotMatch", "credentials are wrong"]);
    look_up(&minio, json!({"minio_ssl": true})).fails(&["speaks plain http"]);
    look_up(&minio, json!({"minio_server": format!("http://{}", minio.address)})).fails(&["host:port"]);
    minio.stop();
    look_up(&minio, json!({})).fails(&["Connection refused", "server is running"]);
}

#[test]
fn tls_works_with_a_private_ca_and_not_without() {
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "private CA");
    let ca = rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &ca).unwrap();
    let minio = Minio::start_with(Some((&certificate.pem(), &key.serialize_pem())));
    std::fs::write(minio.path("ca.pem"), ca.pem()).unwrap();

    look_up(&minio, json!({"minio_ssl": true, "minio_cacert_file": minio.path("ca.pem")})).ok();
    look_up(&minio, json!({"minio_ssl": true, "minio_insecure": true})).ok();
    look_up(&minio, json!({"minio_ssl": true})).fails(&["minio_cacert_file"]);
    look_up(&minio, json!({})).fails(&["speaks https", "minio_ssl = true"]);
}

#[test]
fn an_assumed_role_signs_and_seals_with_its_session() {
    let minio = Minio::start();
    provider(&minio).create("minio_iam_user", &json!({"name": "admin", "secret": "admin-secret"})).ok();
    minio.admin("PUT", "set-user-or-group-policy?policyName=consoleAdmin&userOrGroup=admin&isGroup=false", "");
    let block = |role: Value| json!({"minio_user": "admin", "minio_password": "admin-secret", "assume_role": [role]});
    let driver = unconfigured(minio.environment());
    driver.configure(block(json!({}))).ok();
    let key = driver.create("minio_iam_service_account", &json!({"target_user": "admin"})).ok();
    assert_eq!(driver.refresh(&key).ok(), key);
    look_up(&minio, block(json!({"policy": allow(&["s3:GetObject"], "*")}))).fails(&["AccessDenied"]);
}
