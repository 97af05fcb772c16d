//! What `gcs --help` shows.

/// Clap cannot group subcommands, so the overview is written out. A test keeps it complete.
pub(super) const OVERVIEW: &str = "\
{about}

{usage-heading} {usage}

Start here:
  add      Add a connector and propose its contracts
  import   Take over the servers in an MCP client's settings
  review   See the contracts that wait for a decision
  approve  Let contracts run
  serve    Offer the approved capabilities to MCP clients
  call     Make one governed call

While an agent works:
  approvals  List and answer the calls that wait for a person
  console    Review, answer waiting calls and audit in a browser
  undo       List what calls did to your files, and put them back
  allow      Let a connector's program use more folders or hosts

Being asked less, or more:
  mandate  Make, list and revoke mandates: authority for a purpose, with limits
  grant    Make a mandate in one line: let calls run or data flow unasked
  session  See and clear the private data that sessions hold
  policy   Check the rules, and explain a decision

Accounts:
  login        Sign in to a connector's provider
  credentials  List, set and revoke secrets
  token        Make and revoke the tokens of the HTTP server's callers
  user         Remove a user with their tokens, mandates and credentials

Contracts:
  list       List contracts and where they stand
  show       Show one contract
  search     Find approved capabilities by what they do
  reject     Turn proposed contracts down
  deprecate  Stop offering contracts that still run
  revoke     Withdraw contracts
  rollback   Run an earlier version of a contract
  lock       Write the approved contracts to gcs.lock, or adopt its approvals
  check      Fail if what is offered differs materially from gcs.lock
  export     Write the catalog as GAML assets, in JSON Lines

Connectors:
  status   See each connector's health and reputation
  logs     Show connectors' recent error output and connection events
  refresh  Ask connectors again what they offer
  set      Change a connector's settings
  update   Move an npx or uvx package to another version
  disable  Take a connector out of use, and keep its approvals
  enable   Put it back to use
  remove   Remove a connector with its contracts
  test     Try a connector without running its operations
  inspect  Translate a description, and store nothing
  sign     Sign a WASM module with this home's key

The home:
  doctor       Check the home and all that it names, and say what to do
  audit        List, verify and export the signed log
  backup       Write the home to one file, while it is in use
  restore      Put such a backup back
  store        Move to PostgreSQL, trust other nodes, and rotate the key
  embedder     Fetch the model that lets search understand meaning
  completions  Print the script that completes these commands in your shell

Options:
{options}

A PATTERN is a capability id, optionally with @connector, in which * and ? are wildcards.";

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::OVERVIEW;
    use crate::arguments::Arguments;

    #[test]
    fn the_overview_names_every_command() {
        Arguments::command().debug_assert();
        for command in Arguments::command().get_subcommands() {
            assert!(OVERVIEW.contains(&format!("\n  {} ", command.get_name())), "{command}");
        }
    }
}
