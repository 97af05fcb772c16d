//! Tests of each connector, through a real intermediary.
#![cfg(test)]

#[cfg(feature = "calendar")]
mod calendar;
#[cfg(feature = "contacts")]
mod contacts;
#[cfg(all(feature = "documents", feature = "files"))]
mod documents;
#[cfg(feature = "files")]
mod files;
mod fixtures;
#[cfg(feature = "gnus")]
mod gnus;
#[cfg(feature = "graphql")]
mod graphql;
#[cfg(feature = "grpc")]
mod grpc;
mod index;
#[cfg(feature = "mail")]
mod mail;
#[cfg(feature = "mail")]
mod mail_programs;
mod native;
#[cfg(feature = "notes")]
mod notes;
#[cfg(all(feature = "documents", feature = "files"))]
mod office;
#[cfg(feature = "openapi")]
mod openapi;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "web")]
mod web;
