//! A host's other Rust library, which has a standard library of its own.

/// The sum of the numbers up to `last`, by way of a thread, an allocation and a panic.
#[unsafe(no_mangle)]
pub extern "C" fn neighbour_sum(last: u64) -> u64 {
    let summing = std::thread::spawn(move || std::panic::resume_unwind(Box::new((1..=last).sum::<u64>())));
    summing.join().map_or_else(|sum| *sum.downcast().unwrap(), |()| 0)
}
