//! The C interface, through its own functions; and the programs in C++, Python and Dart that stand on it.
#![cfg(test)]
#![expect(unsafe_code, reason = "these tests are the host on the other side of the border")]

mod header;
mod host;
mod lifetime;
mod parts;
mod programs;
