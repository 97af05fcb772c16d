//! A host's own async functions as capabilities.

use std::fmt::{self, Display};
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use gcs_contract::{
    CapabilityContract, ConnectorRecord, Error, ErrorKind, OperationClass, Plan, Result, Step,
    TrustClass,
};
use gcs_intermediary::{
    Connector, ContractProposal, Discovery, Grant, Output, Permit, PlanRequest, Skipped,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::shared::arguments;

type Run = dyn Fn(Permit) -> Result<BoxFuture<'static, Result<Output>>> + Send + Sync;
type Adjust = dyn Fn(&mut CapabilityContract) + Send + Sync;

/// Offers typed Rust functions. They are trusted code: the contract states what they do, and
/// nothing confines them to it.
///
/// ```
/// use gcs_connectors::NativeConnector;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Sum {
///     /// The numbers to add.
///     terms: Vec<i64>,
/// }
///
/// async fn add(sum: Sum) -> Result<i64, &'static str> {
///     sum.terms.into_iter().try_fold(0, i64::checked_add).ok_or("the sum is too large")
/// }
///
/// let connector = NativeConnector::new("math")?.read("math.add", "Adds numbers.", add);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct NativeConnector {
    record: ConnectorRecord,
    functions: Vec<NativeFunction>,
}

impl NativeConnector {
    /// A first-party connector with no functions. Fails if `name` is no connector name.
    pub fn new(name: &str) -> Result<Self> {
        let mut record = ConnectorRecord::new(name.parse()?, "native".parse()?);
        record.trust_class = TrustClass::FirstParty;
        // So that a contract can be honest about a function that uses the network or files.
        record.authority.unconfined = true;
        Ok(Self { record, functions: Vec::new() })
    }

    /// Adds a function that changes nothing. See [`NativeFunction::new`].
    #[must_use]
    pub fn read<A, R, E, F>(
        self,
        id: &str,
        description: &str,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize,
        E: Display,
        F: Future<Output = Result<R, E>> + Send + 'static,
    {
        self.with(NativeFunction::new(id, OperationClass::Read, description, function))
    }

    /// Adds a function that changes something. See [`NativeFunction::new`].
    #[must_use]
    pub fn write<A, R, E, F>(
        self,
        id: &str,
        description: &str,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize,
        E: Display,
        F: Future<Output = Result<R, E>> + Send + 'static,
    {
        self.with(NativeFunction::new(id, OperationClass::Write, description, function))
    }

    /// Adds any function. One whose id or schema is not valid is skipped at discovery.
    #[must_use]
    pub fn with(mut self, function: NativeFunction) -> Self {
        let at = self.functions.partition_point(|other| other.id < function.id);
        self.functions.insert(at, function);
        self
    }

    fn function(&self, contract: &CapabilityContract) -> Result<&NativeFunction> {
        let id = contract.source.name.as_str();
        let found = self.functions.binary_search_by(|function| function.id.as_str().cmp(id));
        found.map(|at| &self.functions[at]).map_err(|_| {
            Error::new(
                ErrorKind::UnknownCapability,
                format!("the host no longer has a function {id}"),
            )
        })
    }
}

/// One function with its contract's terms.
#[derive(Clone)]
pub struct NativeFunction {
    id: String,
    class: OperationClass,
    description: String,
    input_schema: Value,
    check: fn(&Value) -> Result<()>,
    run: Arc<Run>,
    adjustments: Vec<Arc<Adjust>>,
}

impl NativeFunction {
    /// Makes `function` the capability `id`.
    ///
    /// Its argument is a struct, or `()`, whose doc comments a model will read. What it returns
    /// becomes the JSON result; its error's text becomes a result with `is_error`.
    pub fn new<A, R, E, F>(
        id: &str,
        class: OperationClass,
        description: &str,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize,
        E: Display,
        F: Future<Output = Result<R, E>> + Send + 'static,
    {
        Self::with_permit(id, class, description, move |arguments, _| function(arguments))
    }

    /// Like [`new`](Self::new), for a function that needs to know its caller or report progress.
    pub fn with_permit<A, R, E, F>(
        id: &str,
        class: OperationClass,
        description: &str,
        function: impl Fn(A, Permit) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize,
        E: Display,
        F: Future<Output = Result<R, E>> + Send + 'static,
    {
        let run = move |permit: Permit| -> Result<BoxFuture<'static, Result<Output>>> {
            let running = function(arguments::parse(permit.arguments())?, permit);
            Ok(Box::pin(async move { output_of(running.await) }))
        };
        Self {
            id: id.to_owned(),
            class,
            description: description.to_owned(),
            input_schema: arguments::input_schema::<A>(),
            check: |arguments| arguments::parse::<A>(arguments).map(drop),
            run: Arc::new(run),
            adjustments: Vec::new(),
        }
    }

    /// Changes the proposed contract: its data classes, scopes, timeout or any other term.
    #[must_use]
    pub fn adjust(
        mut self,
        change: impl Fn(&mut CapabilityContract) + Send + Sync + 'static,
    ) -> Self {
        self.adjustments.push(Arc::new(change));
        self
    }

    fn contract(&self, record: &ConnectorRecord) -> Result<CapabilityContract> {
        let mut contract = CapabilityContract::new(record, self.id.parse()?, self.class);
        contract.description.clone_from(&self.description);
        contract.input_schema = self.input_schema.clone();
        contract.declared_as(&json!([self.id, self.class, self.description, self.input_schema]))?;
        self.adjustments.iter().for_each(|change| change(&mut contract));
        Ok(contract)
    }
}

fn output_of<R: Serialize, E: Display>(returned: Result<R, E>) -> Result<Output> {
    match returned {
        Ok(value) => serde_json::to_value(value).map(Output::json).map_err(|error| {
            Error::new(ErrorKind::Internal, format!("the function's result is not JSON: {error}"))
        }),
        Err(error) => Ok(Output::text(error.to_string()).into_error()),
    }
}

impl fmt::Debug for NativeFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeFunction").field("id", &self.id).finish_non_exhaustive()
    }
}

#[async_trait]
impl Connector for NativeConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let mut discovery = Discovery::default();
        for function in &self.functions {
            let evidence = vec![format!("the host declares it a {}", function.class)];
            match function.contract(&self.record) {
                Ok(contract) => discovery.proposals.push(ContractProposal::new(contract, evidence)),
                Err(error) => discovery.skipped.push(Skipped::new(&function.id, error)),
            }
        }
        Ok(discovery)
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let function = self.function(request.contract)?;
        (function.check)(request.arguments)?;
        let summary = format!("run the host's function {}", function.id);
        Ok(Plan::exact([Step::Payload { summary, payload: request.arguments.clone() }]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        (self.function(permit.contract())?.run)(permit)?.await
    }
}
