//! Every key under which the library stores something.
//!
//! A key starts with its kind, and most go on with the tenant. Stores outlive releases, so no key
//! here may change. A function with a plural name gives the prefix of all such keys.

use gcs_contract::{
    ApprovalId, CapabilityId, ConnectorId, Digest, FlowDestination, MandateId, Name, ProviderId,
    RouteId, TenantId,
};

/// The kinds of record that bear on what a person sees or what runs. The signed index lists them.
///
/// The rest vouch for themselves (contracts, the log and its archive mark, calls under way), or
/// decide nothing (statistics, leases, connectors' notes).
pub(super) const INDEXED_KINDS: [&str; 12] = [
    "approval",
    "ban",
    "budget",
    "catalog",
    "connector",
    "credential",
    "deposit",
    "grant",
    "name",
    "session",
    "token",
    "waiting",
];

// The store's own bookkeeping.

/// What the key of each page of the index starts with.
pub(super) const INDEX_PAGES: &str = "index/";
/// A page that lists nothing, and says that the store has an index.
pub(super) const INDEX_ROOT: &str = "index/root";
/// A record that is written only to make all earlier writes durable.
pub(super) const DURABLE: &str = "durable";
/// Marks a store into which a copy was begun, and may be taken up again.
pub(super) const UNFINISHED_COPY: &str = "copy/unfinished";

/// The lock on the record at `key`.
pub(crate) fn lease(key: &str) -> String {
    format!("lease/{key}")
}

// The catalog.

/// The connectors of all tenants.
pub(crate) const ALL_CONNECTORS: &str = "connector/";

pub(crate) fn connectors(tenant: &TenantId) -> String {
    format!("{ALL_CONNECTORS}{tenant}/")
}

/// How a connector was configured when it was last discovered.
pub(crate) fn connector(tenant: &TenantId, connector: &ConnectorId) -> String {
    connectors(tenant) + connector.as_str()
}

pub(crate) fn entries(tenant: &TenantId) -> String {
    format!("catalog/{tenant}/")
}

/// The entries of one capability, whichever connector offers it.
pub(crate) fn entries_of_capability(tenant: &TenantId, capability: &CapabilityId) -> String {
    format!("{}{capability}@", entries(tenant))
}

/// One route's versions, and where it stands in review.
pub(crate) fn entry(tenant: &TenantId, route: &RouteId) -> String {
    format!("{}{route}", entries(tenant))
}

pub(crate) fn contracts(tenant: &TenantId, connector: &ConnectorId) -> String {
    format!("contract/{tenant}/{connector}/")
}

/// One version of a contract.
pub(crate) fn contract(tenant: &TenantId, connector: &ConnectorId, hash: &Digest) -> String {
    format!("{}{hash}", contracts(tenant, connector))
}

pub(crate) fn tool_names(tenant: &TenantId) -> String {
    format!("name/{tenant}/")
}

/// The route that models know by `name`.
pub(crate) fn tool_name(tenant: &TenantId, name: &str) -> String {
    tool_names(tenant) + name
}

/// Who revoked all that a connector offers.
pub(crate) fn connector_ban(tenant: &TenantId, connector: &ConnectorId) -> String {
    format!("ban/{tenant}/connector/{connector}")
}

/// Who revoked all that a provider offers.
pub(crate) fn provider_ban(tenant: &TenantId, provider: &ProviderId) -> String {
    format!("ban/{tenant}/provider/{provider}")
}

// What is noted of a connector. All of it goes when the connector is removed.

pub(crate) fn notes(tenant: &TenantId, connector: &ConnectorId) -> String {
    format!("note/{tenant}/{connector}/")
}

/// A note that the connector left for itself. A [`Name`] has no colon, so it cannot forge the next
/// two.
pub(crate) fn note(tenant: &TenantId, connector: &ConnectorId, name: &Name) -> String {
    notes(tenant, connector) + name.as_str()
}

/// The connector's health and reputation.
pub(crate) fn health(tenant: &TenantId, connector: &ConnectorId) -> String {
    notes(tenant, connector) + ":vitals"
}

/// When the connector's descriptions were last read, and how their files looked then.
pub(crate) fn last_check(tenant: &TenantId, connector: &ConnectorId) -> String {
    notes(tenant, connector) + ":checked"
}

/// What a person has allowed of one of its capabilities. `whose` is the hash of user and route.
pub(crate) fn history(tenant: &TenantId, connector: &ConnectorId, whose: &Digest) -> String {
    format!("{}:allowed:{whose}", notes(tenant, connector))
}

/// What the connector's provider last asked for when it refused a credential.
pub(crate) fn oauth_challenge(tenant: &TenantId, connector: &ConnectorId) -> String {
    notes(tenant, connector) + "oauth.challenge"
}

/// A provider's reputation, which outlives its connectors.
pub(crate) fn reputation(tenant: &TenantId, provider: &ProviderId) -> String {
    format!("reputation/{tenant}/{provider}")
}

// What people have allowed, and what calls have used.

pub(crate) fn approvals(tenant: &TenantId) -> String {
    format!("approval/{tenant}/")
}

/// A call that waits, or waited, for a person.
pub(crate) fn approval(tenant: &TenantId, id: &ApprovalId) -> String {
    approvals(tenant) + id.as_str()
}

pub(crate) fn open_approvals(tenant: &TenantId) -> String {
    format!("waiting/{tenant}/")
}

/// The id of the open approval for the call that `binding` stands for.
pub(crate) fn open_approval(tenant: &TenantId, binding: &Digest) -> String {
    format!("{}{binding}", open_approvals(tenant))
}

/// A budget's [`Name`] has no colon, so none has these keys.
pub(crate) fn waiting_tickets(tenant: &TenantId) -> String {
    format!("budget/{tenant}/:waiting/")
}

/// What a call that nobody has answered counts against its user's bounds.
pub(crate) fn waiting_ticket(tenant: &TenantId, id: &ApprovalId) -> String {
    waiting_tickets(tenant) + id.as_str()
}

pub(crate) fn unfinished_scripts(tenant: &TenantId) -> String {
    format!("script/{tenant}/")
}

/// Says that a run of `script`, which has changed something, has not ended.
pub(crate) fn unfinished_script(tenant: &TenantId, script: &Digest) -> String {
    format!("{}{script}", unfinished_scripts(tenant))
}

pub(crate) fn mandates(tenant: &TenantId) -> String {
    format!("grant/{tenant}/")
}

/// Says for ever that an execution plan was handed in. A plan has no date by which it could lapse.
pub(crate) fn used_plan(tenant: &TenantId, id: &MandateId) -> String {
    format!("plan/{tenant}/{id}")
}

/// A mandate, or a standing grant of format 1.
pub(crate) fn mandate(tenant: &TenantId, id: &MandateId) -> String {
    mandates(tenant) + id.as_str()
}

/// A budget's [`Name`] has no colon, so none has these keys.
pub(crate) fn spent_of_mandates(tenant: &TenantId) -> String {
    format!("budget/{tenant}/:mandate/")
}

/// What is spent of a mandate.
pub(crate) fn spent_of_mandate(tenant: &TenantId, id: &MandateId) -> String {
    spent_of_mandates(tenant) + id.as_str()
}

pub(crate) fn sessions(tenant: &TenantId) -> String {
    format!("session/{tenant}/")
}

/// A session's labels. `identity` is the hash of its user, workspace and name.
pub(crate) fn session(tenant: &TenantId, identity: &Digest) -> String {
    format!("{}{identity}", sessions(tenant))
}

pub(crate) fn deposits(tenant: &TenantId) -> String {
    format!("deposit/{tenant}/")
}

/// The private data that a provider was given.
pub(crate) fn deposit(tenant: &TenantId, provider: &FlowDestination) -> String {
    format!("{}{}", deposits(tenant), Digest::blake3(provider.as_str().as_bytes()))
}

/// What is spent of a budget. `share` is the hash of whose share it is.
pub(crate) fn budget(tenant: &TenantId, name: &Name, share: &Digest) -> String {
    format!("budget/{tenant}/{name}/{share}")
}

// Credentials.

pub(crate) fn credentials(tenant: &TenantId) -> String {
    format!("credential/{tenant}/")
}

/// Every user's credential `name` for one connector.
pub(crate) fn credentials_named(tenant: &TenantId, connector: &ConnectorId, name: &Name) -> String {
    format!("{}{connector}/{name}/", credentials(tenant))
}

/// One user's credential, or without a user everybody's.
pub(crate) fn credential(
    tenant: &TenantId,
    connector: &ConnectorId,
    name: &Name,
    user: Option<&str>,
) -> String {
    let prefix = credentials_named(tenant, connector, name);
    match user {
        Some(user) => format!("{prefix}{}", Digest::sha256(user.as_bytes())),
        None => prefix + "all",
    }
}

/// The bearer tokens of all tenants: a request names no tenant until its token is found.
pub(crate) const ALL_TOKENS: &str = "token/";

/// The bearer token whose secret has this hash.
pub(crate) fn token(hash: &Digest) -> String {
    format!("{ALL_TOKENS}{hash}")
}

// What a host keeps for itself. Each record is signed, and has an end.

pub(crate) fn host_records(tenant: &TenantId) -> String {
    format!("host/{tenant}/")
}

// The log.

pub(crate) fn calls_under_way(tenant: &TenantId) -> String {
    format!("underway/{tenant}/")
}

/// A call that was begun, and has no attestation yet.
pub(crate) fn call_under_way(tenant: &TenantId, request_id: &str) -> String {
    calls_under_way(tenant) + request_id
}

/// The signed line that stands for all of the log that was archived.
pub(crate) fn archive(tenant: &TenantId) -> String {
    format!("archive/{tenant}")
}

/// The name of one writer's chain. Chains have names of their own, apart from records' keys.
pub(crate) fn chain(tenant: &TenantId, writer: &str) -> String {
    [tenant.as_str(), "/", writer].concat()
}

// Reading a key back.

/// The tenant in a key that has one.
pub(crate) fn tenant_of(key: &str) -> Option<TenantId> {
    key.split('/').nth(1)?.parse().ok()
}

/// The route in the key of a catalog entry.
pub(crate) fn route_of(entry_key: &str) -> Option<RouteId> {
    entry_key.rsplit('/').next()?.parse().ok()
}
