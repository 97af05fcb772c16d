//! Tests of the road, with scripted connectors and real servers on loopback.
#![cfg(test)]

mod approvals;
mod approvers;
mod arguments;
mod audit;
mod change_costs;
mod departures;
mod detection;
mod execution_plans;
mod fixtures;
mod flow_model;
mod flows;
mod grants;
#[cfg(feature = "http")]
mod http;
mod integrity;
mod json_forms;
mod lasting_answers;
mod mandate_requests;
mod mandates;
mod model;
mod neighbours;
mod review;
mod routing;
mod running;
mod runtime_records;
mod sanitizer;
mod spending;
#[cfg(feature = "sqlite")]
mod sqlite;
mod upgrade;
