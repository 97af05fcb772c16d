//! What a classification goes by.

use gcs_contract::OperationClass;

/// All that is known of an operation.
#[derive(Clone, Default)]
pub(crate) struct Signals<'a> {
    /// The class that its protocol or provider declares, and the evidence for that. A declared read
    /// is only a claim.
    pub(crate) declared: Option<(OperationClass, String)>,
    pub(crate) name: &'a str,
    /// Whatever else names what it acts on, such as its path or its service.
    pub(crate) subject: &'a str,
    pub(crate) description: &'a str,
    /// The names of its arguments.
    pub(crate) arguments: Vec<&'a str>,
    /// Whether it has arguments, and each is a number or a list of numbers.
    pub(crate) takes_only_numbers: bool,
}

impl Signals<'_> {
    /// Its subject and its name.
    pub(super) fn full_name(&self) -> String {
        format!("{} {}", self.subject, self.name)
    }

    pub(super) fn declared_class(&self) -> Option<OperationClass> {
        self.declared.as_ref().map(|(class, _)| *class)
    }
}
