//! A cell's value as text. It is never rounded as the sheet shows it, but keeps the unit and the
//! leading zeros that its format gives it.

use calamine::{Data, ExcelDateTime, ExcelDateTimeType};

use super::number_format::{formatted, is_date_format, plain};

/// `format` is the cell's number format, or nothing.
pub(super) fn text(data: &Data, format: &str) -> String {
    match data {
        Data::Float(number) => formatted(*number, format),
        Data::Int(number) if !format.is_empty() => formatted(*number as f64, format),
        Data::Bool(true) => "TRUE".into(),
        Data::Bool(false) => "FALSE".into(),
        Data::DateTime(time) => date_or_time(time),
        Data::DateTimeIso(time) => time.trim_end_matches("T00:00:00").replacen('T', " ", 1),
        Data::DurationIso(time) if time.contains('H') && time.contains('M') => {
            time.replacen("PT", "", 1).replace(['H', 'M'], ":").replace('S', "")
        }
        other => other.to_string(),
    }
}

pub(super) fn uncalculated(formula: &str) -> String {
    let formula = formula.trim_start_matches("of:").trim_start_matches('=');
    format!("[not calculated: ={formula}]")
}

/// A number of a chart, where only its format tells that it is a date.
pub(super) fn of_number(number: f64, format: &str, counts_from_1904: bool) -> String {
    if is_date_format(format) {
        let time = ExcelDateTime::new(number, ExcelDateTimeType::DateTime, counts_from_1904);
        return date_or_time(&time);
    }
    formatted(number, format)
}

fn date_or_time(time: &ExcelDateTime) -> String {
    let days = time.as_f64();
    if time.is_duration() || days < 1.0 {
        let seconds = (days.abs() * 86_400.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }

    // After the year 9999 a sheet shows no date.
    if days >= 2_958_466.0 {
        return plain(days);
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    match (hour, minute, second) {
        (0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"),
    }
}
