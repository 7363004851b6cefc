//! The same environment, shared files and provider block lead to the same account and region.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Faults, Stack};

use crate::credentials::{keys, role};
use crate::support::{and, provider, standing_in};

const BASE: &str = "200000000001";
const TARGET: &str = "200000000002";

struct Row {
    name: &'static str,
    config: String,
    credentials: String,
    block: Value,
    account: &'static str,
    /// Words from the error that the provider gives without `run`, if it cannot serve the block.
    refusal: Option<&'static str>,
}

fn row(name: &'static str, config: &str, account: &'static str, refusal: Option<&'static str>) -> Row {
    let config = config.replace("ROLE", &format!("role_arn = {}", role(TARGET)));
    let credentials = format!("[base]\n{}[p]\n{}", keys(BASE), keys(BASE));
    Row { name, config, credentials, block: json!({"profile": "p", "region": "eu-west-1"}), account, refusal }
}

impl Row {
    fn with(self, block: Value) -> Self {
        Self { block: and(&self.block, block), ..self }
    }

    fn block_in(&self, stack: &Stack, cloud: &Cloud) -> Value {
        let file = |kind: &str, text: &str| {
            stack.write(&format!("{}.{kind}", self.name), text);
            [stack.folder().join(format!("{}.{kind}", self.name))]
        };
        let pinned = json!({
            "endpoints": [{"iam": cloud.url, "sts": cloud.url, "sso": cloud.url}],
            "shared_config_files": file("config", &self.config),
            "shared_credentials_files": file("credentials", &self.credentials),
        });
        and(&pinned, self.block.clone())
    }
}

/// Plans a look-up of the account and the region for each row: with stock, under `run`, and with the provider alone.
fn agree(cloud: &Cloud, variables: &[(&str, &str)], rows: &[Row]) {
    let mut stack = standing_in(Cli::Tofu, cloud, "");
    let home = stack.folder().join("../home").display().to_string();
    let variables = [variables, &[("AWS_REGION", ""), ("HOME", &home)]].concat();
    variables.iter().for_each(|(name, value)| stack.set(name, value));
    stack.write("../home/.aws/credentials", &format!("[p]\n{}", keys(TARGET)));
    let providers: Value =
        rows.iter().map(|row| and(&row.block_in(&stack, cloud), json!({"alias": row.name}))).collect();
    let lookups: Value = rows.iter().map(|row| (row.name, json!({"provider": format!("aws.{}", row.name)}))).collect();
    let output =
        |name: &str| format!("${{data.aws_caller_identity.{name}.account_id}} ${{data.aws_region.{name}.region}}");
    let outputs: Value = rows.iter().map(|row| (row.name, json!({"value": output(row.name)}))).collect();
    let data = json!({"aws_caller_identity": lookups, "aws_region": lookups});
    stack.write("main.tf.json", &json!({"provider": {"aws": providers}, "data": data, "output": outputs}).to_string());

    let expected = |row: &Row| format!("{} eu-west-1", row.account);
    rows.iter().fold(stack.plain(&["plan", "-no-color"]).success(), |plan, row| {
        plan.says(&format!("{} = {:?}", row.name, expected(row)))
    });
    let ours = stack.run(&["apply", "-auto-approve", "-json"]).success();
    let handed_over = ours.stdout.lines().filter(|line| line.contains("is passed to hashicorp/aws")).count();
    assert_eq!(handed_over, rows.iter().filter(|row| row.refusal.is_some()).count());
    let state: Value = serde_json::from_str(&stack.read("terraform.tfstate")).unwrap();
    for row in rows {
        assert_eq!(state["outputs"][row.name]["value"], expected(row), "{}", row.name);
        let alone = provider(cloud, &variables);
        let configured = alone.configure(row.block_in(&stack, cloud));
        if let Some(words) = row.refusal {
            configured.fails(&[words]);
        } else {
            configured.ok();
            assert_eq!(
                alone.read_data("aws_caller_identity", &json!({})).ok().text("account_id"),
                row.account,
                "{}",
                row.name
            );
        }
    }
}

#[test]
fn shared_files_that_the_two_sdks_read_differently_go_to_stock() {
    let rows = [
        row("indented", "[profile p]\noutput = json\n  ROLE\n  source_profile = base\n", TARGET, Some("Line 4 of")),
        row("first", "[profile other]\n  output = json\n[profile p]\n", BASE, Some("on line 2")),
        row("bare", "[profile other]\nno equals sign\n[profile p]\n", BASE, Some("on line 2")),
        row("quoted", "[profile p]\nregion = \"eu-west-1\"\n", BASE, Some("Line 2 of")).with(json!({"region": null})),
        row("spaced", "[profile Prod Admin]\nROLE\nsource_profile = base\n", TARGET, Some("Line 1 of"))
            .with(json!({"profile": "Prod Admin"})),
        row("marked", "\u{feff}[default]\n[profile p]\nROLE\n", TARGET, Some("byte order mark")),
    ];
    agree(&Cloud::start(Faults::default()), &[], &rows);
}

#[test]
fn odd_files_and_blocks_that_we_read_as_stock_does_stay_ours() {
    let cloud = Cloud::start(Faults::default());
    let unused =
        "[profile other]\r\noutput = json\r\n  ROLE\r\n[profile p] ; why\r\nregion = \"moon\"\r\ns3 =\r\n  a = b\r\n";
    let rows = [
        row("unused", unused, BASE, None),
        row("itself", "[profile p]\nROLE\nsource_profile = p\nduration_seconds = 60\n", TARGET, None),
        row("blank", "", TARGET, None).with(json!({"shared_credentials_files": [""]})),
        row("unnamed", "", "200000000003", None).with(json!({"profile": null})),
    ];
    let key = Cloud::key_for("200000000003");
    let variables = [("AWS_DEFAULT_PROFILE", "absent"), ("AWS_ACCESS_KEY_ID", key.as_str())];
    agree(&cloud, &variables, &rows);
}

#[test]
fn a_source_profile_with_keys_and_a_role_assumes_that_role_first() {
    let cloud = Cloud::start(Faults::default());
    let config = format!("[profile p]\nROLE\nsource_profile = base\n[profile base]\nrole_arn = {}\n", role(BASE));
    agree(&cloud, &[], &[row("chain", &config, TARGET, None)]);
    let calls = cloud.take_calls();
    let last_hops = Vec::from_iter(calls.iter().filter(|call| call.param("RoleArn") == role(TARGET)));
    assert!(!last_hops.is_empty() && last_hops.iter().all(|call| call.access_key.starts_with("ASIA")));
    assert!(last_hops.iter().all(|call| call.param("RoleSessionName").starts_with("aws-go-sdk-")));
}

/// Gives the address of a server on loopback, which runs `serve` for each connection.
fn server(serve: impl Fn(TcpStream) -> std::io::Result<()> + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(socket));
        }
    });
    address
}

/// The metadata service as a container with a hop limit of 1 finds it: the reply with a token never arrives.
fn metadata_without_tokens(mut socket: TcpStream) -> std::io::Result<()> {
    let lines = BufReader::new(socket.try_clone()?).lines().map_while(Result::ok);
    let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).concat();
    let keys = json!({
        "Code": "Success", "AccessKeyId": Cloud::key_for(TARGET), "SecretAccessKey": "secret", "Token": "token",
        "Expiration": "2100-01-01T00:00:00Z",
    });
    let body = match request {
        _ if request.starts_with("PUT") => return socket.read_to_end(&mut Vec::new()).map(drop),
        _ if request.contains("security-credentials/ ") => "instance".to_owned(),
        _ => keys.to_string(),
    };
    write!(socket, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
}

/// A SOCKS5 proxy that leads to `behind`, whichever host is asked for.
fn socks(mut socket: TcpStream, behind: &str) -> std::io::Result<()> {
    for reply in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
        let _request = socket.read(&mut [0; 300])?;
        socket.write_all(reply)?;
    }
    let mut far = TcpStream::connect(behind)?;
    let (mut from, mut to) = (far.try_clone()?, socket.try_clone()?);
    thread::spawn(move || std::io::copy(&mut from, &mut to));
    std::io::copy(&mut socket, &mut far).map(drop)
}

#[test]
fn credentials_and_proxies_that_only_stock_can_use_go_to_stock() {
    let cloud = Cloud::start(Faults::default());
    let behind = cloud.url.replace("http://", "");
    let proxy = format!("socks5://{}", server(move |socket| socks(socket, &behind)));
    let metadata = format!("http://{}", server(metadata_without_tokens));
    let instance = json!({"ec2_metadata_service_endpoint": metadata});
    let rows = [
        Row {
            credentials: String::new(),
            ..row("instance", "[profile p]\n", TARGET, Some("hop limit")).with(instance)
        },
        row("socks", "", BASE, Some("Cannot use http_proxy"))
            .with(json!({"endpoints": [{"iam": "http://iam.invalid", "sts": "http://sts.invalid"}]})),
        row("unneeded", "", BASE, None),
    ];
    let variables = [
        ("HTTP_PROXY", proxy.as_str()),
        ("HTTPS_PROXY", &proxy),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &metadata),
        ("AWS_EC2_METADATA_DISABLED", "false"),
    ];
    agree(&cloud, &variables, &rows);
}
