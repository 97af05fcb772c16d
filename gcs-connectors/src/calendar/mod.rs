//! Calendars in iCalendar files.

mod create;
mod file;
mod occurrences;
mod time;

use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use async_trait::async_trait;
use gcs_contract::{
    ConnectorRecord, Error, ErrorKind, FolderReference, OperationClass, Plan, ProviderId, Result,
};
use gcs_intermediary::{Connector, Discovery, Grant, Output, Permit, PlanRequest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::shared::local::{
    Giving, LocalCall, LocalSource, Query, Ranking, SkippedFiles, Tree, has_extension,
    normalise_path, not_found, page, parse_time,
};
use crate::shared::settings::is_default;
use file::Calendar;
use time::{DAY, Zone, ZoneCache};

const SEARCH: &str = "calendar.event.search";
const READ: &str = "calendar.event.read";
const CREATE: &str = "calendar.event.create";
/// Beyond any date, with room for sums.
const FAR: i64 = 1 << 40;

/// The settings of a [`CalendarConnector`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CalendarSettings {
    /// An `.ics` file, or a folder of them.
    pub path: PathBuf,
    /// Whether `calendar.event.create` is offered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writable: bool,
    /// The zone of dates and of times that name none, such as `Europe/Berlin`. The default is UTC.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timezone: Option<String>,
    /// The provider. It defaults to the connector's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider: Option<ProviderId>,
}

impl CalendarSettings {
    /// What is at `path`, read-only.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), writable: false, timezone: None, provider: None }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Only events that end after this: an RFC 3339 time, or the start of a date.
    from: Option<String>,
    /// Only events that start before this. Give the same date as `from` for that one day.
    to: Option<String>,
    /// Words that must all occur in its summary, description, location or people.
    #[schemars(length(max = 1000))]
    query: Option<String>,
    /// How many occurrences to return at most. The default is 50.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// The event's `id`, from a search.
    id: String,
}

/// Offers `calendar.event.search` and `calendar.event.read`, and if writable `calendar.event.create`.
#[derive(Clone, Debug)]
pub struct CalendarConnector {
    local: LocalSource,
    zone: Zone,
    is_folder: bool,
}

impl CalendarConnector {
    /// Fails if `name` is no connector name, or the time zone is unknown.
    pub fn new(name: &str, settings: CalendarSettings) -> Result<Self> {
        let wanted = settings.timezone.as_deref().unwrap_or("UTC");
        let zone = Zone::named(wanted).ok_or_else(|| {
            Error::invalid(format!("{wanted:?} is no time zone such as Europe/Berlin"))
        })?;
        let (is_folder, mut folder) = (settings.path.is_dir(), FolderReference::new(settings.path));
        folder.writable = settings.writable;
        let classes = &["calendar"];
        Ok(Self {
            local: LocalSource::new(name, "calendar", settings.provider.as_ref(), folder, classes)?,
            zone,
            is_folder,
        })
    }
}

#[async_trait]
impl Connector for CalendarConnector {
    fn record(&self) -> ConnectorRecord {
        self.local.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let mut proposals = vec![
            self.local.read::<Search>(SEARCH, "Finds calendar events in a range of time, each occurrence by itself, earliest first.")?.giving_items("id summary start end local_start all_day location status")?,
            self.local.read::<Read>(READ, "Reads one calendar event, with its description and people.")?.giving("id summary start end local_start all_day location status description attendees recurrence")?,
        ];
        if !self.local.record.authority.read_only {
            let description = "Adds an event to the calendar. Nobody is invited.";
            proposals.push(self.local.propose::<create::Create>(
                CREATE,
                description,
                OperationClass::Write,
            )?);
        }
        Ok(Discovery::from_iter(proposals))
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        match &*request.contract.source.name {
            CREATE => create::plan(&self.local, self.is_folder, &self.zone, request.arguments),
            _ => Ok(self.local.plan_to_read_all()),
        }
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let zone = self.zone.clone();
        let work = move |call: &LocalCall<'_>| match call.operation() {
            CREATE => create::create(call),
            SEARCH => search(call, &zone, &call.arguments()?),
            _ => read(call, &zone, &call.arguments()?),
        };
        self.local.run(permit, work).await
    }
}

fn range_of(search: &Search, zone: &Zone) -> Result<Range<i64>> {
    let time = |name, text: &Option<String>| {
        text.as_deref().map(|it| parse_time(name, it, |local| zone.to_utc(local))).transpose()
    };
    match (time("from", &search.from)?.unwrap_or(-FAR), time("to", &search.to)?.unwrap_or(FAR)) {
        (from, to) if from > to => {
            Err(Error::new(ErrorKind::InvalidArguments, "from is later than to"))
        }
        (from, to) if from == to && search.to.as_deref().is_some_and(time::is_date) => {
            Ok(from..zone.to_utc(zone.to_local(to) + DAY))
        }
        (from, to) => Ok(from..to.max(from + 1)),
    }
}

fn search(call: &LocalCall<'_>, zone: &Zone, search: &Search) -> Result<Output> {
    let (range, query) = (range_of(search, zone)?, Query::new(search.query.as_deref()));
    let mut ranking = Ranking::new(search.limit.unwrap_or(50), search.cursor.as_deref())?;
    let (is_alone, mut skipped, mut zones) =
        (!call.folder.entry("")?.is_folder, SkippedFiles::default(), ZoneCache::new());
    let tree = Tree::whole(call, &mut skipped)?;
    for path in tree
        .files()
        .map(|it| &*it.path)
        .filter(|it| is_alone || has_extension(it, &["ics", "ical", "icalendar"]))
    {
        let calendars = skipped
            .try_read(path, || Calendar::all_in(&call.folded_text(path)?, zone, &mut zones))?;
        for series in calendars.iter().flat_map(Calendar::series) {
            let wanted: Vec<_> =
                series.events.iter().filter(|it| query.matches(it.searched())).collect();
            if wanted.is_empty() {
                continue;
            }
            skipped.try_read(path, || {
                occurrences::each(&series, &range, call.permit, |found| {
                    let start = found.start.utc();
                    if wanted.iter().any(|it| it.is(found.event)) {
                        ranking.offer(start, found.id(path, &series), |id| found.summary(id));
                    }
                    if ranking.is_closed_at(start) {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                })
            })?;
        }
    }
    let (items, next_cursor) = ranking.finish();
    Ok(page(items, next_cursor, skipped))
}

fn read(call: &LocalCall<'_>, zone: &Zone, Read { id }: &Read) -> Result<Output> {
    let parts = id.rsplit_once('#').and_then(|(path, rest)| {
        let (mark, start) = rest.split_once('@')?;
        Some((path, mark, start.parse::<i64>().ok().filter(|it| (-FAR..FAR).contains(it))?))
    });
    let (path, mark, start) = parts.ok_or_else(|| not_found("event"))?;
    let calendars =
        Calendar::all_in(&call.folded_text(&normalise_path(path)?)?, zone, &mut ZoneCache::new())?;
    let mut described = None;
    let mut failure = None;
    for series in calendars.iter().flat_map(Calendar::series).filter(|it| it.mark == mark) {
        let expanded =
            occurrences::each(&series, &(start - 2 * DAY..start + 2 * DAY), call.permit, |found| {
                if found.start.key() == start {
                    described = Some(found.details(id, &series));
                }
                ControlFlow::Continue(())
            });
        failure = failure.or(expanded.err());
    }
    described.map(Output::json).ok_or_else(|| failure.unwrap_or_else(|| not_found("event")))
}
