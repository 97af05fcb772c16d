//! Whether an IP address is public, on this machine, or on a private network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::base::encoding::wire_enum;

wire_enum! {
    /// The kind of address that a destination may resolve to.
    Reach {
        /// Only addresses on the public internet.
        Public = "public",
        /// Only this machine.
        Loopback = "loopback",
        /// Any address, those of a private network included.
        Private = "private",
    }
}

impl Reach {
    /// The kind of `address`. Whatever is not known to be public counts as private.
    pub fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            address if address.is_loopback() => Self::Loopback,
            IpAddr::V4(address) if is_public_v4(address) => Self::Public,
            IpAddr::V6(address) if is_public_v6(address) => Self::Public,
            _ => Self::Private,
        }
    }

    /// Whether a destination with this reach may connect to `address`.
    pub fn admits(self, address: IpAddr) -> bool {
        self == Self::Private || self == Self::of(address)
    }
}

// The standard library's `is_global` is unstable, so these follow IANA's special-purpose
// registries.
fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(
        address.octets(),
        [0, ..] // "this network"
            | [100, 64..=127, ..] // carrier-grade NAT
            | [192, 0, 0, _] // protocol assignments
            | [192, 88, 99, _] // 6to4 relays
            | [198, 18 | 19, ..] // benchmarking
            | [224..=255, ..] // multicast, future use and broadcast
    );

    !(is_reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let v4 = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they embed.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(v4(high, low))
        }
        // Protocol assignments, and the two ranges for documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
        // Of the rest, only 2000::/3 is routed globally.
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}
