//! What a service is reported to rewrite in a policy. The proxy imitates API Gateway's rewrite.
//! For the other services, the test stores the rewritten text first.

use steadyiam_testkit::{Cli, Stack};

use crate::steps::{declared, faultless};

const STACK: &str = r#"
    aws_api_gateway_rest_api.inline: name = "inline"; policy = file("inline.json")
    aws_api_gateway_rest_api.apart: name = "apart"
    aws_api_gateway_rest_api_policy.apart: rest_api_id = aws_api_gateway_rest_api.apart.id; policy = file("apart.json")
    aws_s3_bucket.star: bucket = "rewritten-star"
    aws_s3_bucket_policy.star: bucket = aws_s3_bucket.star.id; policy = file("star.json")
    aws_s3_bucket.origin: bucket = "rewritten-origin"
    aws_s3_bucket_policy.origin: bucket = aws_s3_bucket.origin.id; policy = file("origin.json")
    aws_cloudwatch_log_resource_policy.star: policy_name = "star"; policy_document = file("logs.json")
"#;
const IDENTITY: &str = "arn:aws:iam::cloudfront:user/CloudFront Origin Access Identity E2QWRUHEXAMPLE";

fn write(stack: &Stack, name: &str, principal: &str, resources: &[&str]) {
    let statement = format!(r#"{{"Effect":"Deny","Principal":{principal},"Action":"*","Resource":{resources:?}}}"#);
    stack.write(&format!("{name}.json"), &format!(r#"{{"Version":"2012-10-17","Statement":[{statement}]}}"#));
}

#[test]
fn a_rewrite_is_spelling_where_the_object_proves_it_and_is_explained_elsewhere() {
    let cloud = faultless();
    let stack = declared(Cli::Tofu, &cloud, STACK);
    let (star, typed_star, stored_identity) = (r#""*""#, r#"{"*":"*"}"#, format!(r#"{{"AWS":"{IDENTITY}"}}"#));
    let short = ["execute-api:/*", "execute-api:/prod/GET/a"];
    ["inline", "apart", "logs"].into_iter().for_each(|name| write(&stack, name, star, &short));
    write(&stack, "star", star, &["arn:aws:s3:::rewritten-star/*"]);
    write(&stack, "origin", &stored_identity, &["arn:aws:s3:::rewritten-origin/*"]);
    stack.apply().success();
    let arn = |api: &str| stack.attribute(&format!("aws_api_gateway_rest_api.{api}"), "execution_arn");
    assert!(stack.attribute("aws_api_gateway_rest_api.inline", "policy").contains(short[1]));

    // Stock has stored the full ARNs, and the configuration now has what S3 would rewrite.
    stack.plain(&["apply", "-refresh-only", "-auto-approve"]).success();
    assert!(stack.attribute("aws_api_gateway_rest_api_policy.apart", "policy").contains(&arn("apart")));
    write(&stack, "star", typed_star, &["arn:aws:s3:::rewritten-star/*"]);
    stack.plan().success().never_says("Warning");

    write(&stack, "origin", r#"{"CanonicalUser":"79a59df900b949e5"}"#, &["arn:aws:s3:::rewritten-origin/*"]);
    write(&stack, "logs", typed_star, &short);
    let stocks = stack.plain(&["plan", "-no-color"]).success().never_says("Warning");
    ["rest_api.inline", "rest_api_policy.apart", "policy.origin"]
        .into_iter()
        .fold(stocks, |plan, address| plan.says(&format!("{address} will be updated")));

    // Another API's ARN is a real change, not a spelling, and is all that the diff of the APIs shows.
    let foreign = format!("{}/*", arn("inline"));
    write(&stack, "apart", star, &[&foreign, short[1]]);
    let planned = stack.plan().exits(2).says("3 to change").says("has it in iam_arn").says(IDENTITY);
    let planned = planned.says(r#"write Principal = "*""#);
    let on_apis = Vec::from_iter(planned.changed_lines().into_iter().filter(|line| line.contains("execute-api")));
    assert_eq!(on_apis, [format!(r#"- "{}/*","#, arn("apart")), format!(r#"+ "{foreign}","#)]);

    let blind = "provider \"aws\" {\n skip_requesting_account_id = true\n skip_credentials_validation = true\n}";
    stack.write("provider.tf", blind);
    let only_the_api = ["plan", "-no-color", "-refresh=false", "-target=aws_api_gateway_rest_api.inline"];
    stack.run(&only_the_api).success().says("1 to change").says("Write the full ARN");
}
