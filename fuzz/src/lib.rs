//! The property that each fuzz target asserts of any input. `seeds/` has a start for each.
#![expect(clippy::unwrap_used, reason = "a broken property must stop the fuzzer")]

mod connectors;
mod mandates;
mod own_data;
mod records;

pub use connectors::{graphql, graphql_patching, grpc, import, manifest, mcp, openapi, request};
pub use mandates::mandate;
pub use own_data::{calendar, html, mail, vcard};
pub use records::{canonical, contract, log, sanitizer};

fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: std::sync::LazyLock<tokio::runtime::Runtime> = std::sync::LazyLock::new(|| {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
    });
    RUNTIME.block_on(work)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;

    #[test]
    fn the_properties_hold_for_the_seeds_and_for_edits_of_them() {
        let targets = [
            ("calendar", calendar as fn(&[u8])),
            ("canonical", canonical),
            ("contract", contract),
            ("graphql", graphql),
            ("graphql_patching", graphql_patching),
            ("grpc", grpc),
            ("html", html),
            ("import", import),
            ("log", log),
            ("mail", mail),
            ("mandate", mandate),
            ("manifest", manifest),
            ("mcp", mcp),
            ("openapi", openapi),
            ("request", request),
            ("sanitizer", sanitizer),
            ("vcard", vcard),
        ];
        for (name, property) in targets {
            for file in
                std::fs::read_dir(format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
            {
                let seed = std::fs::read(file.unwrap().path()).unwrap();
                property(&seed);
                let config = Config {
                    cases: 48,
                    rng_seed: RngSeed::Fixed(1),
                    failure_persistence: None,
                    ..Config::default()
                };
                let edits = prop::collection::vec((any::<Index>(), any::<Index>()), 1..3);
                let outcome = TestRunner::new(config).run(&edits, |edits| {
                    let mut edited = seed.clone();
                    edits.iter().for_each(|(to, from)| *to.get_mut(&mut edited) = *from.get(&seed));
                    property(&edited);
                    Ok(())
                });
                assert!(outcome.is_ok(), "{name}: {outcome:?}");
            }
        }
    }
}
