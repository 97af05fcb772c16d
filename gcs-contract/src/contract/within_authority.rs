//! The part of validation that holds a contract to what its connector's configuration allows.

use crate::base::reach::Reach;
use crate::connector::authority::Authority;
use crate::contract::capability_contract::CapabilityContract;
use crate::contract::execution::{CredentialAccess, Execution, FilesystemAccess, NetworkAccess};
use crate::contract::validation_report::Problems;

const BROADER: &str = "is more than the connector's configuration allows";

/// Adds a problem for each thing that `contract` asks for and `authority` does not allow.
pub(super) fn check_authority(
    contract: &CapabilityContract,
    authority: &Authority,
    problems: &mut Problems,
) {
    problems.require(contract.is_read() || !authority.read_only, "/operation/class", BROADER);
    check_confinement(&contract.execution, authority, problems);
    check_destinations(&contract.execution, authority, problems);
    check_programs(contract, authority, problems);
    check_folders(&contract.execution, authority, problems);
    check_credentials(contract, authority, problems);
}

fn check_confinement(execution: &Execution, authority: &Authority, problems: &mut Problems) {
    if authority.unconfined {
        return;
    }

    if execution.network == NetworkAccess::Unrestricted {
        problems.add("/execution/network", BROADER);
    }
    if execution.filesystem == FilesystemAccess::Unrestricted {
        problems.add("/execution/filesystem", BROADER);
    }
    if execution.credentials == CredentialAccess::OperatingSystemGrant {
        problems.add("/execution/credentials", BROADER);
    }
}

fn check_destinations(execution: &Execution, authority: &Authority, problems: &mut Problems) {
    if authority.discovered_destinations {
        return;
    }

    for (index, destination) in execution.destinations.iter().enumerate() {
        if authority.destinations.iter().any(|allowed| allowed.covers(destination)) {
            continue;
        }
        let mut programs =
            execution.programs.iter().filter_map(|name| authority.programs.get(name));
        if programs.any(|program| program.hosts.contains(destination)) {
            continue;
        }

        // The URL alone may look allowed, when it is the private network that is not.
        let reach = match destination.reach() {
            Reach::Private => " on a private network",
            _ => "",
        };
        problems.add(
            format!("/execution/destinations/{index}"),
            format!("{destination}{reach} {BROADER}"),
        );
    }
}

fn check_programs(contract: &CapabilityContract, authority: &Authority, problems: &mut Problems) {
    for (index, name) in contract.execution.programs.iter().enumerate() {
        let path = format!("/execution/programs/{index}");
        let Some(program) = authority.programs.get(name) else {
            problems.add(path, format!("the program {name} {BROADER}"));
            continue;
        };

        // If the contract states all that the program can reach, declaring it again changes
        // nothing.
        let mut redeclared = contract.clone();
        redeclared.use_program(name.clone(), program);
        if redeclared.execution != contract.execution {
            problems.add(path, "can reach more than the contract states");
        }
    }
}

fn check_folders(execution: &Execution, authority: &Authority, problems: &mut Problems) {
    for (index, used) in execution.folders.iter().enumerate() {
        let configured = authority.folders.get(&used.name);
        if configured.is_some_and(|folder| folder.writable || !used.writable) {
            continue;
        }

        let access = if used.writable { "writing to" } else { "reading" };
        problems.add(
            format!("/execution/folders/{index}"),
            format!("{access} the folder {} {BROADER}", used.name),
        );
    }
}

fn check_credentials(
    contract: &CapabilityContract,
    authority: &Authority,
    problems: &mut Problems,
) {
    for (index, used) in contract.execution.credential_uses.iter().enumerate() {
        let path = format!("/execution/credential_uses/{index}");
        let Some(reference) = authority.credentials.get(&used.name) else {
            problems.add(path, format!("the credential {} {BROADER}", used.name));
            continue;
        };

        if reference.audience.as_ref().is_some_and(|widest| !widest.covers(&used.audience)) {
            problems.add(path + "/audience", format!("{} {BROADER}", used.audience));
        }
        if !reference.scopes.is_empty() && !contract.permissions.is_subset(&reference.scopes) {
            problems.add(
                "/permissions",
                format!("go beyond the scopes of the credential {}", used.name),
            );
        }
    }
}
