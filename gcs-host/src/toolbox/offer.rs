//! What a model is shown before its first call.

use gcs_contract::{Caller, NetworkAccess, Result, SourceKind};
use gcs_intermediary::Tool;

use super::builtins::{Builtin, Shadowed};
use super::settings::{ToolMode, ToolboxSettings};

/// Beyond this many tools, a model chooses worse from a list than from a search.
const MAX_LISTED: usize = 100;

/// The tools and instructions to give one caller's model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Offer {
    /// The caller's own tools, or those that search for them; and then the toolbox's.
    pub tools: Vec<Tool>,
    /// What providers say about their tools, as far as that is approved. It belongs in the system prompt.
    pub instructions: Option<String>,
    /// Whether the caller's own tools are reached through search.
    pub is_searched: bool,
    /// How many of those there are.
    pub tool_count: usize,
    pub(super) shadowed: Shadowed,
}

impl Offer {
    /// For `caller`, who may use all that is `usable`. It may block.
    pub(crate) fn new(
        usable: &[Tool],
        caller: &Caller,
        settings: &ToolboxSettings,
    ) -> Result<Self> {
        let own: Vec<_> = of_kind(usable, SourceKind::Operation).map(Tool::filterable).collect();
        let instructions = instructions_among(usable, None);
        let instruction_tokens = instructions.as_deref().map_or(0, tokens_of);

        let is_searched = match settings.tools {
            ToolMode::All => false,
            ToolMode::Search => true,
            ToolMode::Auto => {
                let tokens = || own.iter().map(Tool::tokens).sum::<usize>() + instruction_tokens;
                own.len() > MAX_LISTED || tokens() > settings.max_list_tokens
            }
        };

        let is_listed = |builtin: &Builtin| {
            !is_searched && own.iter().any(|tool| tool.name() == builtin.name())
        };
        let shadowed = Shadowed(Builtin::ALL.into_iter().filter(is_listed).collect());
        let builtins = Builtin::ALL.into_iter().filter(|builtin| match builtin {
            Builtin::SearchTools | Builtin::DescribeTool | Builtin::CallTool => is_searched,
            Builtin::ReadResult => !own.is_empty(),
            Builtin::NextPage => own.iter().any(may_have_pages),
            Builtin::RunScript => !own.is_empty() && settings.has_scripts(),
        });
        let mut added =
            builtins.map(|builtin| shadowed.tool(builtin)).collect::<Result<Vec<_>>>()?;

        // A fenced caller could not get more than it has, and is usually unattended.
        if caller.mandate.is_none() && own.iter().any(|tool| !tool.contract().is_read()) {
            added.push(Tool::request_mandate()?);
        }

        let tool_count = own.len();
        let mut tools = if is_searched { Vec::new() } else { own };
        tools.extend(added);

        // Then `describe_tool` gives each provider's with its tools.
        let are_too_long = is_searched && instruction_tokens > settings.max_list_tokens / 2;
        Ok(Self {
            tools,
            instructions: instructions.filter(|_| !are_too_long),
            is_searched,
            tool_count,
            shadowed,
        })
    }

    /// About how many tokens it costs a model, at four bytes each. It may block.
    pub fn tokens(&self) -> usize {
        self.tools.iter().map(Tool::tokens).sum::<usize>()
            + self.instructions.as_deref().map_or(0, tokens_of)
    }
}

pub(super) fn of_kind(tools: &[Tool], kind: SourceKind) -> impl Iterator<Item = &Tool> {
    tools.iter().filter(move |tool| tool.contract().source.kind == kind)
}

/// Those of all connectors, or only of the one that `tool` is of.
pub(super) fn instructions_among(usable: &[Tool], tool: Option<&Tool>) -> Option<String> {
    let connector_of = |tool: &Tool| tool.contract().provider.connector_id.clone();
    let wanted = of_kind(usable, SourceKind::Instructions)
        .filter(|text| tool.is_none_or(|tool| connector_of(tool) == connector_of(text)));

    let sections = wanted.map(|text| {
        format!(
            "The provider {} says this about its own tools:\n{}",
            connector_of(text),
            text.contract().description
        )
    });
    sections.reduce(|first, second| first + "\n\n" + &second)
}

fn may_have_pages(tool: &Tool) -> bool {
    tool.contract().is_read() && tool.contract().execution.network == NetworkAccess::Declared
}

fn tokens_of(text: &str) -> usize {
    text.len().div_ceil(4)
}
