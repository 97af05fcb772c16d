//! Who may answer a call, in a team and by a rule.

use async_trait::async_trait;
use gcs_contract::*;
use gcs_intermediary::*;
use gcs_policy::{Decision, DefaultPolicy, PolicyEngine, PolicyRequest};
use parking_lot::Mutex;
use serde_json::json;
use std::sync::Arc;

use crate::fixtures::*;

/// The defaults, with these approvers for whatever asks. Clones share them.
#[derive(Clone, Default)]
struct Naming(Arc<Mutex<Vec<Approvers>>>);

impl Naming {
    fn set(&self, rules: &[&str]) {
        *self.0.lock() = rules.iter().map(|rule| rule.parse().unwrap()).collect();
    }
}

#[async_trait]
impl PolicyEngine for Naming {
    async fn decide(&self, request: &PolicyRequest<'_>) -> Result<Decision> {
        let mut decision = DefaultPolicy.decide(request).await?;
        decision.approvers.clone_from(&self.0.lock());
        Ok(decision)
    }

    fn policy_hash(&self) -> Digest {
        Digest::sha256(format!("{:?}", self.0.lock()).as_bytes())
    }
}

async fn team(rules: &[&str]) -> (Lab, Naming) {
    let policy = Naming::default();
    policy.set(rules);
    (Scripted::write().approved_in(Builder::new().for_team().policy(policy.clone())).await, policy)
}

/// The caller is `agent`. Of the others, `bo` and `cy` are in finance, and `cy` in legal too.
fn person(name: &str) -> Identity {
    let roles: &[&str] = match name {
        "agent" | "bo" => &["finance"],
        "cy" => &["finance", "legal"],
        _ => &[],
    };
    roles.iter().fold(Identity::new(name, "sso"), |person, role| person.with_role(*role))
}

fn yes(name: &str) -> Answer {
    Answer::allow(name).verified(person(name))
}

async fn waiting(lab: &Lab) -> ApprovalId {
    lab.question_about(ID, json!({})).await.approval_id
}

#[tokio::test]
async fn a_call_runs_once_exactly_the_people_that_its_rules_name_have_allowed_it() {
    for (rules, refused, needed) in [
        (&[][..], &["bo", "dee"][..], &["agent"][..]),
        (&["other"], &["agent"], &["dee"]),
        (&["role:finance"], &["dee"], &["agent"]),
        (&["other role:finance"], &["agent", "dee"], &["bo"]),
        (&["caller, role:finance"], &["dee"], &["bo", "agent"]),
        (&["anyone, anyone"], &[], &["dee", "bo"]),
        // Cy fits either place, and must not use up the only one that Bo fits.
        (&["role:finance, role:legal"], &["dee"], &["cy", "bo"]),
        (&["caller", "role:legal"], &["bo"], &["cy", "agent"]),
    ] {
        let (lab, _) = team(rules).await;
        let id = waiting(&lab).await;
        for answer in refused.iter().map(|name| yes(name)).chain([Answer::allow(needed[0])]) {
            assert_eq!(
                lab.admin.answer(&id, &answer).await.unwrap_err().kind(),
                ErrorKind::PolicyDenied,
                "{rules:?}"
            );
        }

        for name in needed {
            assert_eq!(waiting(&lab).await, id, "{rules:?}");
            lab.admin.answer(&id, &yes(name)).await.unwrap();
            lab.admin.answer(&id, &yes(name)).await.unwrap_err();
        }

        let ran = lab.call(json!({})).await;
        assert_eq!(ending(&ran), "completed", "{rules:?}");
        assert_eq!(
            ran.attestation.unwrap().call.approvers,
            needed.iter().map(|name| person(name)).collect::<Vec<_>>()
        );
        assert_ne!(waiting(&lab).await, id);
    }
}

#[tokio::test]
async fn only_the_caller_and_those_who_are_named_see_or_deny_a_call() {
    let (lab, _) = team(&["caller, role:legal"]).await;
    let id = waiting(&lab).await;
    for (name, count) in [("agent", 1), ("cy", 1), ("bo", 0)] {
        assert_eq!(
            lab.admin.approvals_for(&person(name), 0, 10).await.unwrap().0.len(),
            count,
            "{name}"
        );
    }

    let no = |name| Answer::deny(name).verified(person(name));
    lab.admin.answer(&id, &no("bo")).await.unwrap_err();
    lab.admin.answer(&id, &yes("agent")).await.unwrap();
    lab.admin.answer(&id, &no("cy")).await.unwrap();
    assert_eq!(lab.call(json!({})).await.status, CallStatus::Denied);
}

#[tokio::test]
async fn an_answer_does_not_count_under_a_rule_that_came_later() {
    let (lab, policy) = team(&[]).await;
    let id = waiting(&lab).await;
    lab.admin.answer(&id, &yes("agent")).await.unwrap();

    policy.set(&["other"]);
    assert_eq!(
        ending(&lab.send(CallRequest::resume(agent(), id)).await),
        "denied: approval_invalid"
    );
    assert_eq!(
        lab.question_about(ID, json!({})).await.audience.approvers,
        ["other".parse().unwrap()]
    );
}

#[tokio::test]
async fn nobody_signs_a_mandate_beyond_what_they_could_answer() {
    let (lab, policy) = team(&[]).await;
    let terms = |holder: Option<&str>| {
        let mut terms = MandateTerms::new("").allow(Allowance::new(Pattern::all()));
        terms.holder.user = holder.map(Into::into);
        terms
    };
    let mandates = lab.admin.mandates();
    let administrator = Reviewer::admin("dee").verified(person("dee"));
    for (holder, by) in [
        (None, &administrator),
        (Some("agent"), &administrator),
        (Some("agent"), &Reviewer::admin("agent")),
    ] {
        assert_eq!(
            mandates.sign(terms(holder), by).await.unwrap_err().kind(),
            ErrorKind::PolicyDenied
        );
    }

    let own = mandates
        .sign(terms(Some("agent")), &Reviewer::user("agent").verified(person("agent")))
        .await
        .unwrap();
    assert_eq!(lab.ending_of(ID, json!({})).await, "completed");
    mandates.revoke(&own.mandate_id, &Reviewer::user("bo")).await.unwrap_err();

    // Neither that mandate, nor a lasting answer of the person who is named, answers for the next call.
    policy.set(&["other"]);
    let id = waiting(&lab).await;
    if lab.admin.answer(&id, &yes("bo").lasting(Lasting::Always)).await.is_err() {
        lab.admin.answer(&id, &yes("bo")).await.unwrap();
    }
    assert_eq!(lab.ending_of(ID, json!({})).await, "completed");
    assert_eq!(lab.ending_of(ID, json!({})).await, "approval_pending");
}

#[tokio::test]
async fn what_was_allowed_before_there_was_a_team_answers_for_nobody_else() {
    let store = Arc::new(MemoryStore::new());
    let connector = Scripted::write();
    connector.approved_in(node(&store)).await.grant("*").await;

    let lab = Lab::new(node(&store).for_team());
    lab.admin.attach_connector(connector).await.unwrap();
    assert_eq!(lab.ending_of(ID, json!({})).await, "approval_pending");
}

#[tokio::test]
async fn removing_an_approver_takes_back_their_yes() {
    let (lab, _) = team(&["other"]).await;
    let id = waiting(&lab).await;
    lab.admin.answer(&id, &yes("bo")).await.unwrap();

    lab.admin.remove_user("bo", &Reviewer::user("cy")).await.unwrap_err();
    assert_eq!(lab.admin.remove_user("bo", &owner()).await.unwrap().calls, 1);
    assert_ne!(lab.ending_of(ID, json!({})).await, "completed");
}

#[tokio::test]
async fn a_mandate_for_a_call_that_a_rule_gives_to_others_says_that_it_still_asks() {
    for (rules, still_asks) in [(&[][..], false), (&["role:finance"], true)] {
        let (lab, _) = team(rules).await;
        let task = json!({ "purpose": "A task", "allow": [{ "tool": ID }] });

        let asked = lab.question_about("request_mandate", task.clone()).await;
        assert_eq!(asked.unusual.join(" ").contains("still asks under"), still_asks);
        lab.admin.answer(&asked.approval_id, &yes("agent")).await.unwrap();

        let told = lab.call_as(&agent(), "request_mandate", task).await.result.unwrap().plain_text;
        assert_eq!(told.contains("still asks under"), still_asks, "{told}");
    }
}
