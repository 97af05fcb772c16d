//! What the library costs, each figure beside a yardstick that is timed in alternating rounds, so
//! that a busy machine slows both alike. Arguments choose among the parts.

mod calls;
mod catalog;
mod mandates;
mod text;
mod translation;

use std::hint::black_box;
use std::time::Instant;

use ed25519_dalek::{Signer, SigningKey};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let wants = |part: &str| chosen.is_empty() || chosen.iter().any(|it| it == part);
    println!(
        "{:<58}{:>12}{:>12}{:>8}  target (least and most)",
        "measure", "µs", "yardstick", "ratio"
    );
    // First, so that the process's peak memory is its own.
    if wants("translation") {
        translation::run().await?;
    }
    if wants("calls") {
        calls::run().await?;
    }
    if wants("mandates") {
        mandates::run().await?;
    }
    if wants("text") {
        text::run().await?;
    }
    if wants("catalog") {
        catalog::run().await?;
    }
    Ok(())
}

/// Prints the round whose ratio is the median, and the least and the greatest ratio.
async fn compare(
    (measure, target, rounds): (&str, &str, usize),
    mut subject: impl AsyncFnMut() -> Result<f64>,
    mut yardstick: impl AsyncFnMut() -> Result<f64>,
) -> Result {
    let mut pairs = Vec::new();
    for _ in 0..rounds {
        pairs.push((subject().await?, yardstick().await?));
    }
    pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));

    let [least, most] = [pairs[0], pairs[rounds - 1]].map(|(own, other)| own / other);
    report(measure, pairs[rounds / 2], &format!("{target} ({least:.2} to {most:.2})"));
    Ok(())
}

fn report(measure: &str, (own, other): (f64, f64), target: &str) {
    println!("{measure:<58}{own:>12.1}{other:>12.1}{:>8.2}  {target}", own / other);
}

fn micros_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e6
}

/// One signature of a 32-byte message, which is the cheapest there is.
async fn signature() -> Result<f64> {
    let (key, start) = (SigningKey::from_bytes(&[7; 32]), Instant::now());
    for round in 0..2000 {
        black_box(key.sign(black_box(&[round as u8; 32])));
    }
    Ok(micros_since(start) / 2000.0)
}
