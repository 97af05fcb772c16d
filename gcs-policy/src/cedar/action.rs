//! The questions that rules can answer.

/// What a rule is about. Each is a Cedar action, such as `Action::"flow"`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Call,
    Flow,
    Memorize,
    Train,
    ShowFlagged,
}

impl Action {
    pub(super) const ALL: [Self; 5] =
        [Self::Call, Self::Flow, Self::Memorize, Self::Train, Self::ShowFlagged];

    /// The action's id in a rule.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Flow => "flow",
            Self::Memorize => "memorize",
            Self::Train => "train",
            Self::ShowFlagged => "show_flagged",
        }
    }

    /// What the action governs, in words that follow "a rule forbids".
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Call => "this call",
            Self::Flow => "this flow of private data",
            Self::Memorize => "memorizing the result",
            Self::Train => "training on the result",
            Self::ShowFlagged => "showing flagged text",
        }
    }
}
