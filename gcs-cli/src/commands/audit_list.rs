//! `audit list`.

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;

use gcs_capability::audit::{Found, LogCursor, LogFollower, LogQuery, LogRecord};

use super::signals::asked_to_stop;
use crate::arguments::{AuditList, LineFormat};
use crate::failure::{Failure, Outcome};
use crate::format::{log, log_csv, time};
use crate::home::{Location, unless_damaged};
use crate::terminal::Ui;
use crate::terminal::text::{one_line, table};

const DEFAULT_LIMIT: usize = 100;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(300);

pub(super) async fn list(home: &Location, ui: &Ui, options: AuditList) -> Outcome {
    if ui.json && (options.follow || options.format.is_some()) {
        return Err(Failure::usage(
            "--json prints one value; for one a line, use --format jsonl without it",
        ));
    }

    let host = home.open_existing().await?;
    unless_damaged(host.admin().check_ready().await, ui)?;
    let audit = host.admin().audit();
    // A store that cannot be written can still be listed.
    let _ = audit.recover().await;

    let query = query_of(&options);
    let mut printer =
        Printer { ui, format: options.format, printed: HashSet::new(), has_damage: false };
    if options.format == Some(LineFormat::Csv) {
        ui.print(&log_csv::header());
    }

    let mut cursor = LogCursor::default();
    let is_whole = options.format.is_some() && options.limit.is_none();
    if !is_whole {
        // The end is noted first, so that no record falls between these and the ones that follow.
        cursor = audit.end().await?;
        let mut found = audit.search(&query).await?;
        if ui.json
            && let Some(error) = found.damaged.pop()
        {
            return Err(error.into());
        }
        printer.print_latest(&found, &options);
    }

    if is_whole || options.follow {
        let mut follower = audit.follow(query, cursor);
        tokio::select! {
            printed = printer.print_all(&mut follower, options.follow) => printed?,
            () = asked_to_stop(), if options.follow => {}
        }
    }
    Ok(if printer.has_damage { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn query_of(options: &AuditList) -> LogQuery {
    let mut query = LogQuery::last(options.limit.unwrap_or(DEFAULT_LIMIT));
    query.user.clone_from(&options.user);
    query.capability.clone_from(&options.capability);
    query.outcome = options.outcome;
    query.mandate.clone_from(&options.mandate);
    query.session.clone_from(&options.session);
    query.approval.clone_from(&options.approval);
    query.since_ms = options.since;
    query.until_ms = options.until;
    query
}

struct Printer<'a> {
    ui: &'a Ui,
    format: Option<LineFormat>,
    /// The places of the latest records, which following may come to again.
    printed: HashSet<(String, u64)>,
    has_damage: bool,
}

impl Printer<'_> {
    fn print_latest(&mut self, found: &Found, options: &AuditList) {
        let records = &found.records;
        self.printed = records.iter().map(place_of).collect();
        if self.format.is_some() {
            return self.print_lines(found);
        }

        let row = |(record, [who, what, outcome, detail]): (&LogRecord, [String; 4])| {
            [time(record.timestamp_ms()), who, what, outcome, detail]
        };
        self.ui.result(records, || match records[..] {
            [] => String::new(),
            _ => table(["TIME", "WHO", "WHAT", "OUTCOME", "DETAIL"], log::rows(records).map(row)),
        });
        self.report_damage(found);

        if records.is_empty() && !options.follow {
            self.ui.note("The log has no such record.");
        } else if options.limit.is_none() && records.len() == DEFAULT_LIMIT {
            self.ui.note("These are the latest 100. --limit gives more, and --format gives all.");
        }
    }

    async fn print_all(&mut self, follower: &mut LogFollower, is_following: bool) -> Outcome<()> {
        while !self.ui.is_output_closed() {
            match follower.next_page().await? {
                Some(mut found) => {
                    found.records.retain(|record| !self.printed.contains(&place_of(record)));
                    self.print_lines(&found);
                }
                None if is_following => tokio::time::sleep(FOLLOW_INTERVAL).await,
                None => break,
            }
        }
        Ok(())
    }

    fn print_lines(&mut self, found: &Found) {
        let records = found.records.iter();
        self.ui.print(&match self.format {
            Some(LineFormat::Csv) => log_csv::lines(&found.records),
            Some(LineFormat::Jsonl) => {
                records.map(|record| format!("{}\n", serde_json::json!(record))).collect()
            }
            None => records
                .map(|record| {
                    format!(
                        "{}  {}\n",
                        time(record.timestamp_ms()),
                        one_line(&log::row(record).join("  "))
                    )
                })
                .collect(),
        });
        self.report_damage(found);
    }

    fn report_damage(&mut self, found: &Found) {
        for error in &found.damaged {
            self.ui.error(&format!("left out, because it does not verify: {error}"));
            self.has_damage = true;
        }
    }
}

fn place_of(record: &LogRecord) -> (String, u64) {
    (record.position().writer.clone(), record.position().sequence)
}
