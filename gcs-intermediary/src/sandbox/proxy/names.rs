//! The sandbox's name server, which remembers the name behind each address that it gave out.
//!
//! No question about a name that is not allowed leaves the sandbox. Such a name gets an address that
//! leads nowhere, so that the refusal comes at the connection, where the port is known too.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use gcs_contract::Reach;
use parking_lot::Mutex;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::forward::Forwarder;
use crate::net::dial::resolve;

/// The start of 198.18.0.0/15, which is kept for tests and is never routed.
const FIRST_STAND_IN: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const MAX_NAMES: usize = 16 * 1024;
const LOOKUP_TIME: Duration = Duration::from_secs(2);
const TTL_SECONDS: u32 = 60;

#[derive(Default)]
pub(super) struct Names(Mutex<Table>);

#[derive(Default)]
struct Table {
    addresses: HashMap<String, Ipv4Addr>,
    names: HashMap<Ipv4Addr, String>,
}

impl Names {
    pub(super) fn name_of(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address else { return None };
        self.0.lock().names.get(&address).cloned()
    }

    /// Answers DNS over TCP, where each message follows its length.
    pub(super) async fn answer_all(
        &self,
        mut stream: TcpStream,
        forwarder: &Forwarder,
    ) -> io::Result<()> {
        loop {
            let mut query = vec![0; usize::from(stream.read_u16().await?)];
            stream.read_exact(&mut query).await?;

            let query = Packet::parse(&query).map_err(io::Error::other)?;
            let answer = self.answer(query, forwarder).await;
            let answer = answer.build_bytes_vec().map_err(io::Error::other)?;

            let length = u16::try_from(answer.len()).map_err(io::Error::other)?;
            stream.write_all(&[&length.to_be_bytes()[..], &answer].concat()).await?;
        }
    }

    async fn answer<'a>(&self, query: Packet<'a>, forwarder: &Forwarder) -> Packet<'a> {
        let mut answer = Packet::new_reply(query.id());
        answer.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        let Some(question) = query.questions.into_iter().next() else { return answer };

        match question.qtype {
            QTYPE::TYPE(TYPE::A) => {
                let name = question.qname.to_string().to_ascii_lowercase();
                forwarder.note_looked_up(&name);
                match self.address_of(name, forwarder).await {
                    Some(address) => {
                        let data = RData::A(address.into());
                        let name = question.qname.clone();
                        answer.answers.push(ResourceRecord::new(
                            name,
                            CLASS::IN,
                            TTL_SECONDS,
                            data,
                        ));
                    }
                    None => *answer.rcode_mut() = RCODE::ServerFailure,
                }
            }
            // The proxy dials IPv6 itself where a host needs it.
            QTYPE::TYPE(TYPE::AAAA) => {}
            _ => *answer.rcode_mut() = RCODE::NotImplemented,
        }
        answer.questions.push(question);
        answer
    }

    /// A name keeps its address, which is only a label: the proxy looks the name up when it dials.
    async fn address_of(&self, name: String, forwarder: &Forwarder) -> Option<Ipv4Addr> {
        if let Some(known) = self.0.lock().addresses.get(&name) {
            return Some(*known);
        }
        let real = public_address(&name, forwarder).await;

        let mut table = self.0.lock();
        if let Some(known) = table.addresses.get(&name) {
            return Some(*known);
        }
        if table.names.len() >= MAX_NAMES {
            return None;
        }

        let stand_in = Ipv4Addr::from_bits(FIRST_STAND_IN.to_bits() + table.names.len() as u32);
        let address = real.filter(|real| !table.names.contains_key(real)).unwrap_or(stand_in);
        table.names.insert(address, name.clone());
        table.addresses.insert(name, address);
        Some(address)
    }
}

/// An allowed name gets its real address, since some programs refuse any that is not public.
async fn public_address(name: &str, forwarder: &Forwarder) -> Option<Ipv4Addr> {
    forwarder.rules().find_name(name)?;

    let looking = resolve(name, Reach::Public, forwarder.network().resolver.as_deref());
    let addresses = tokio::time::timeout(LOOKUP_TIME, looking).await.ok()?.ok()?;
    addresses.into_iter().find_map(|address| match address {
        IpAddr::V4(address) => Some(address),
        IpAddr::V6(_) => None,
    })
}
