//! Calls and searches with 100,000 approved contracts.

use std::time::Instant;

use gcs_capability::{
    Caller, Home, NativeConnector, Pattern, Reviewer, SearchRequest, ToolIntermediary,
};

use crate::calls::{lookup, rules, small, time};
use crate::{Result, compare, micros_since, signature};

const VERBS: [&str; 10] =
    ["get", "list", "search", "count", "describe", "export", "find", "fetch", "show", "check"];
const NOUNS: &str = "account address album alert article asset backup badge branch budget calendar campaign \
    channel cluster comment contact coupon customer dashboard deployment device document domain employee event \
    file folder invoice issue label license meeting message metric order payment playlist policy product project \
    receipt release report review schedule shipment subscription task ticket webhook";

pub(crate) async fn run() -> Result {
    let nouns: Vec<_> = NOUNS.split(' ').collect();
    let words = |at: usize| (VERBS[at % 10], nouns[at / 10 % 50], nouns[at / 500 % 50]);
    let id = |at: usize| {
        let (verb, owner, thing) = words(at);
        format!("service{}.{verb}_{owner}_{thing}", at / 10_000)
    };
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let builder = |name| Home::open(folder.path().join(name))?.builder();
    let few = small(builder("few")?.policy(rules(&[])?)).await?.0;
    // The capability that is called has one of these rules too.
    let ruled: Vec<_> = (0..989).map(|at| id(at * 101)).chain(["bench.lookup".into()]).collect();
    let (many, admin) = small(builder("many")?.policy(rules(&ruled)?)).await?;
    for service in 0..10 {
        let mut connector = NativeConnector::new(&format!("service{service}"))?;
        for at in service * 10_000..(service + 1) * 10_000 {
            let (verb, owner, thing) = words(at);
            let about = format!(
                "Lets you {verb} the {thing} records that belong to one {owner}, newest first."
            );
            connector = connector.read(&id(at), &about, lookup);
        }
        admin.add_connector(connector).await?;
        let proposed = admin.proposed(&format!("service{service}.*").parse::<Pattern>()?).await?;
        admin.approve(&proposed, &Reviewer::admin("owner")).await?;
    }
    let measure = ("read, 100,000 contracts and 1,000 rules / 1 and 10", "≤ 1.3", 21);
    compare(measure, async || time(&many, 2000).await, async || time(&few, 2000).await).await?;
    let search = async || {
        let mut times = Vec::new();
        for at in (0..25_000).step_by(499) {
            let ((verb, owner, thing), start) = (words(at), Instant::now());
            let found = many
                .search(SearchRequest::new(
                    &Caller::new("agent"),
                    &format!("{verb} the {thing} of my {owner}"),
                    10,
                ))
                .await?;
            times.push(micros_since(start));
            assert_eq!(found.len(), 10);
        }
        times.sort_by(f64::total_cmp);
        Ok(times[times.len() / 2])
    };
    compare(("search of 100,000 contracts, p50 / signature", "≤ 200", 7), search, signature).await
}
