//! A connector of one's own, for a line protocol over TCP that starts with a password.
//!
//! Run it with `cargo run --example tcp_connector`.

use gcs_capability::testing::check_connector;
use gcs_capability::{
    Builder, CapabilityContract, Connector, ConnectorRecord, CredentialReference, Destination,
    Discovery, Error, ErrorKind, ExposeSecret, Grant, Name, OperationClass, Output, Permit,
    Placement, Plan, PlanRequest, Result, SecretLocation, SecretRequest, SecretSource,
    SecretString, Step, ToolProposal, async_trait,
};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const PASSWORD: &str = "open-sesame";

struct Meter {
    record: ConnectorRecord,
    server: Destination,
    password: Name,
}

impl Meter {
    fn new(port: u16) -> Result<Self> {
        let (server, password): (_, Name) =
            (Destination::socket("127.0.0.1", port, false)?, "password".parse()?);
        let mut record = ConnectorRecord::new("meter".parse()?, "line_protocol".parse()?);
        record.authority.destinations.push(server.clone());
        record.authority.credentials.insert(
            password.clone(),
            CredentialReference::new(SecretLocation::Host("meter".into()), Placement::default()),
        );
        Ok(Self { record, server, password })
    }
}

#[async_trait]
impl Connector for Meter {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let mut contract = CapabilityContract::new(
            &self.record,
            "meter.value.read".parse()?,
            OperationClass::Read,
        );
        contract.description = "Reads one of the meter's values.".into();
        // The pattern keeps an argument from becoming a second line of the protocol.
        contract.input_schema = json!({ "type": "object", "required": ["name"], "properties": { "name": { "type": "string", "pattern": "^[a-z]+$" } } });
        contract.use_destination(self.server.clone());
        contract.use_credential(self.password.clone(), self.server.clone());
        Ok(Discovery::from_iter([contract]))
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let connect = Step::Socket {
            destination: self.server.clone(),
            credentials: [self.password.clone()].into(),
        };
        Ok(Plan::exact([
            connect,
            Step::Payload { summary: "ask for a value".into(), payload: request.arguments.clone() },
        ]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let broken = |error: std::io::Error| Error::new(ErrorKind::Unavailable, error.to_string());
        let password = permit.sockets().secret(&self.password, &self.server).await?;
        let (mut socket, mut answer) =
            (BufReader::new(permit.sockets().connect(&self.server).await?), String::new());
        let lines = format!(
            "AUTH {}\nGET {}\n",
            password.expose_secret(),
            permit.arguments()["name"].as_str().unwrap_or_default()
        );
        socket.write_all(lines.as_bytes()).await.map_err(broken)?;
        socket.read_line(&mut answer).await.map_err(broken)?;
        let value = answer.trim_end().strip_prefix("OK ");
        value
            .map(Output::text)
            .ok_or_else(|| Error::new(ErrorKind::Unauthorized, "the meter refused the password"))
    }
}

struct Vault;

#[async_trait]
impl SecretSource for Vault {
    async fn resolve(&self, _: &SecretRequest<'_>) -> Result<SecretString> {
        Ok(PASSWORD.into())
    }
}

/// The meter itself.
async fn serve(listener: tokio::net::TcpListener) -> std::io::Result<()> {
    loop {
        let (mut socket, mut lines) = (BufReader::new(listener.accept().await?.0), String::new());
        socket.read_line(&mut lines).await?;
        socket.read_line(&mut lines).await?;
        socket
            .write_all(if lines.starts_with(&format!("AUTH {PASSWORD}\n")) {
                b"OK 230\n"
            } else {
                b"DENIED\n"
            })
            .await?;
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let meter = Meter::new(listener.local_addr()?.port())?;
    tokio::spawn(serve(listener));
    check_connector(
        meter,
        Builder::new().secrets(Vault),
        [ToolProposal::new("meter.value.read", json!({ "name": "volts" }))],
    )
    .await?;
    println!("The connector logs in, reads a value, and passes the conformance kit.");
    Ok(())
}
