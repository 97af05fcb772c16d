//! Other people's API descriptions, servers and validators.

mod corpus;
mod judges;
mod servers;

/// The path and number of operations of each description whose format starts so.
fn expected(formats: &[&str]) -> Vec<(String, usize)> {
    let table = std::fs::read_to_string(gcs_testing::corpus("expected.tsv")).unwrap();
    let rows = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let rows = rows.filter(|row| formats.iter().any(|format| row[1].starts_with(format)));
    rows.map(|row| (row[0].to_owned(), row[2].parse().unwrap())).collect()
}

fn in_corpus(path: &str) -> String {
    gcs_testing::corpus(path).display().to_string()
}
