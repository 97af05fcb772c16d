//! The risks of a call that follow from its contract.

use std::collections::BTreeSet;

use crate::base::encoding::wire_enum;
use crate::base::operation::{OperationClass, SideEffectClass};
use crate::base::reach::Reach;
use crate::contract::capability_contract::CapabilityContract;
use crate::contract::execution::{FilesystemAccess, NetworkAccess};

wire_enum! {
    /// Something about a call that a person or a policy should weigh.
    RiskFlag {
        /// It changes something.
        Mutation = "mutation",
        /// The change may not be undone.
        Destructive = "destructive",
        /// It runs code or a command.
        ExecutesCode = "executes_code",
        /// It sends something to other people.
        Communication = "communication",
        /// It moves or spends money.
        Financial = "financial",
        /// It carries a credential.
        UsesCredential = "uses_credential",
        /// It leaves this machine unencrypted.
        PlainHttp = "plain_http",
        /// It may reach a private network.
        PrivateNetwork = "private_network",
        /// Nothing confines its use of the network or of files.
        Unconfined = "unconfined",
        /// Its contract is deprecated.
        Deprecated = "deprecated",
    }
}

impl RiskFlag {
    /// The flags that follow from a contract's terms.
    pub fn of(contract: &CapabilityContract) -> BTreeSet<Self> {
        let CapabilityContract { operation, execution, .. } = contract;
        let effect = operation.side_effect_class;
        let is_destructive =
            effect == SideEffectClass::Destructive || operation.class == OperationClass::Delete;
        let is_unconfined = execution.network == NetworkAccess::Unrestricted
            || execution.filesystem == FilesystemAccess::Unrestricted;

        // What never leaves this machine needs no encryption.
        let uses_plain_http = execution
            .destinations
            .iter()
            .any(|destination| destination.reach() != Reach::Loopback && !destination.is_tls());
        let reaches_private_network =
            execution.destinations.iter().any(|destination| destination.reach() == Reach::Private);

        let flags = [
            (Self::Mutation, !contract.is_read()),
            (Self::Destructive, is_destructive),
            (Self::ExecutesCode, operation.class == OperationClass::Execute),
            (Self::Communication, effect == SideEffectClass::Communication),
            (Self::Financial, effect == SideEffectClass::Financial),
            (Self::UsesCredential, !execution.credential_uses.is_empty()),
            (Self::PlainHttp, uses_plain_http),
            (Self::PrivateNetwork, reaches_private_network),
            (Self::Unconfined, is_unconfined),
        ];
        flags.into_iter().filter_map(|(flag, applies)| applies.then_some(flag)).collect()
    }
}
