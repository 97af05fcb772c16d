use gcs_capability::contract::sample_arguments;
use gcs_capability::*;
use serde_json::{Value, json};

use super::*;
use crate::fixtures::Gcs;
use crate::outside::*;

struct AnySecret;

#[async_trait]
impl SecretSource for AnySecret {
    async fn resolve(&self, _: &SecretRequest<'_>) -> Result<SecretString> {
        Ok("user:not-a-real-key".into())
    }
}

/// For each contract, a call with only its required arguments and one with all of them.
async fn calls(connector: impl Connector) -> (Intermediary, Vec<(String, CallRequest)>) {
    let (tools, admin) = Builder::new().secrets(AnySecret).build().unwrap();
    admin.add_connector(connector).await.unwrap();
    let entries = admin.proposed(&Pattern::all()).await.unwrap();
    admin.approve(&entries, &Reviewer::admin("owner")).await.unwrap();
    let calls = entries.iter().flat_map(|CatalogEntry { contract, .. }| {
        [false, true].map(|all| {
            let mut arguments = sample_arguments(&contract.input_schema, all);
            arguments
                .as_object_mut()
                .unwrap()
                .remove(contract.binding["hints"]["argument"].as_str().unwrap_or_default());
            let request = CallRequest::new(
                Caller::new("agent"),
                ToolProposal::new(contract.capability_id.as_str(), arguments),
            );
            (
                contract.source.name.clone(),
                request.with_approver(&admin.right_to_answer(), Answer::allow("owner")),
            )
        })
    });
    (tools, calls.collect())
}

#[tokio::test]
#[ignore = "needs the corpus and graphql-js"]
async fn graphql_js_accepts_the_request_for_every_field() {
    let gcs = Gcs::new();
    for (path, count) in expected(&["graphql"]) {
        let mut settings = GraphQlSettings::new(in_corpus(&path));
        settings.base_url = Some("http://127.0.0.1:1/never-sent".into());
        let (tools, calls) = calls(GraphQlConnector::new("api", settings).unwrap()).await;
        let mut bodies = vec![json!({ "query": "{ wrongControl }", "variables": {} })];
        for (source, call) in calls {
            let outcome = tools.call(call.dry_run()).await;
            let plan =
                outcome.dry_run.unwrap_or_else(|| panic!("{source}: {:?}", outcome.error)).plan;
            bodies.push(
                serde_json::from_slice::<Value>(
                    plan.requests().next().unwrap().body.as_ref().unwrap().as_bytes(),
                )
                .unwrap(),
            );
        }
        gcs.write("requests.json", json!(bodies).to_string());
        let verdicts = succeed(
            &gcs,
            &["node", &installed("node/validate_graphql.mjs"), &in_corpus(&path), "requests.json"],
        )
        .await;
        assert!(verdicts.starts_with("invalid"));
        assert_eq!(
            verdicts.matches("accepted").count(),
            2 * count,
            "{}",
            verdicts.replace("accepted\n", "")
        );
    }
}

#[tokio::test]
#[ignore = "needs the corpus and Prism"]
async fn prism_accepts_our_requests_and_rejects_a_wrong_one() {
    let mut operations = 0;
    for name in [
        "google-calendar.yaml",
        "google-tasks.yaml",
        "twilio-api-v2010.yaml",
        "gitea.yaml",
        "slack-web.json",
    ] {
        let (gcs, port, path) = (Gcs::new(), free_port(), in_corpus(&format!("openapi/{name}")));
        succeed(&gcs, &["node", &installed("node/for_prism.mjs"), &path, "api.json"]).await;
        let prism = installed("node/node_modules/.bin/prism");
        let _prism = start(
            &gcs,
            &[&prism, "mock", "--multiprocess=false", "-h", "127.0.0.1", "-p", &port, "api.json"],
            &port,
        )
        .await;
        let mut settings = OpenApiSettings::new(path);
        settings.base_url = Some(format!("http://127.0.0.1:{port}"));
        settings.credential =
            Some(CredentialReference::new(SecretLocation::Host("key".into()), Placement::Declared));
        let (tools, calls) = calls(OpenApiConnector::new("api", settings).unwrap()).await;
        let (mut accepted, mut refused) = (std::collections::BTreeSet::new(), Vec::new());
        for (source, call) in calls {
            let seen = gcs.path("server.log").metadata().unwrap().len() as usize;
            // Made-up arguments may miss a pattern, and are then not sent.
            if tools
                .call(call)
                .await
                .error
                .is_some_and(|it| it.kind() == ErrorKind::InvalidArguments)
            {
                continue;
            }
            let log = verdict(&gcs, seen).await;
            if log.contains("The request passed the validation rules") {
                accepted.insert(source);
            } else {
                refused.push(log)
            }
        }
        println!(
            "{name}: Prism accepts {} operations, and refuses {} requests",
            accepted.len(),
            refused.len()
        );
        assert!(refused.is_empty(), "{}", refused.join("\n"));
        operations += accepted.len();
        if name == "google-tasks.yaml" {
            let seen = gcs.path("server.log").metadata().unwrap().len() as usize;
            let wrong = format!(
                "await fetch('http://127.0.0.1:{port}/tasks/v1/users/@me/lists?maxResults=many', {{ headers: {{ authorization: 'Bearer a' }} }})"
            );
            succeed(&gcs, &["node", "--input-type=module", "-e", &wrong]).await;
            assert!(verdict(&gcs, seen).await.contains("must be integer"));
        }
    }
    assert!(operations >= 300);
}

/// What Prism logged about the request that followed the first `seen` bytes.
async fn verdict(gcs: &Gcs, seen: usize) -> String {
    let log = || gcs.read("server.log").split_off(seen);
    for _ in 0..500 {
        if ["The request passed", "Violation: request", "Request terminated"]
            .iter()
            .any(|end| log().contains(end))
        {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    log()
}
