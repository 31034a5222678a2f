//! Dates, times and intervals. Text has all of a value's digits, and binary fails if it cannot.

use arrow::array::timezone::Tz;
use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{
    DataType, Date32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, TimeUnit,
};
use chrono::{DateTime, Datelike, Offset, TimeZone};
use postgres_types::Type;

use super::numbers::integer;
use super::{Manner, Writer, Written, cast, primitive};

/// PostgreSQL counts from the year 2000.
pub const EPOCH_DAYS: i32 = 10_957;
const DAY_SECONDS: i64 = 86_400;
const SECOND_NANOS: i64 = 1_000_000_000;

/// Seconds, and nanoseconds that are not negative.
type Moment = (i64, i64);

pub fn writer(array: &ArrayRef, r#type: &Type, Manner { is_binary, zone }: Manner) -> Written<Writer> {
    let unit = match array.data_type() {
        DataType::Timestamp(unit, _) | DataType::Time64(unit) | DataType::Duration(unit) => *unit,
        DataType::Time32(_) => {
            return writer(
                &cast(array, &DataType::Time64(TimeUnit::Microsecond))?,
                r#type,
                Manner { is_binary, zone },
            );
        }
        DataType::Interval(_) => {
            let spans = cast(array, &DataType::Interval(IntervalUnit::MonthDayNano))?;
            let spans = spans.as_primitive::<IntervalMonthDayNanoType>().values().clone();
            return Ok(Box::new(move |row, out| interval(spans[row], is_binary, out)));
        }
        _ if is_binary => {
            return primitive::<Date32Type>(array, |days, out| {
                out.extend_from_slice(&days.wrapping_sub(EPOCH_DAYS).to_be_bytes())
            });
        }
        _ => {
            return primitive::<Date32Type>(array, |days, out| {
                let era = date(days.into(), out);
                out.extend_from_slice(era);
            });
        }
    };
    let per_second = match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => SECOND_NANOS,
    };
    let (counts, r#type) =
        (cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone(), r#type.clone());
    Ok(Box::new(move |row, out| {
        let (count, tick) = (counts[row], SECOND_NANOS / per_second);
        let (seconds, nanos) = (count.div_euclid(per_second), count.rem_euclid(per_second) * tick);
        match (&r#type, is_binary) {
            (&Type::INTERVAL, _) => {
                let days =
                    i32::try_from(count / per_second / DAY_SECONDS).map_err(|_| "an interval is too long")?;
                interval(
                    IntervalMonthDayNano::new(0, days, count % (per_second * DAY_SECONDS) * tick),
                    is_binary,
                    out,
                )?;
            }
            (&Type::TIME, true) => micros((seconds, nanos), out)?,
            (&Type::TIME, false) => clock((seconds, nanos), out),
            (_, true) => micros((seconds.saturating_sub(i64::from(EPOCH_DAYS) * DAY_SECONDS), nanos), out)?,
            (own, false) => {
                timestamp((seconds, nanos), (*own == Type::TIMESTAMPTZ).then(|| offset(seconds, zone)), out)
            }
        }
        Ok(())
    }))
}

fn micros((seconds, nanos): Moment, out: &mut Vec<u8>) -> Written {
    if nanos % 1000 != 0 {
        return Err("it has nanoseconds, which only text results can hold; cast it to text".into());
    }
    let count = seconds.checked_mul(1_000_000).and_then(|count| count.checked_add(nanos / 1000));
    out.extend_from_slice(&count.ok_or("a time is out of range")?.to_be_bytes());
    Ok(())
}

/// In seconds east.
fn offset(seconds: i64, zone: Option<Tz>) -> i64 {
    let at = |zone: Tz| {
        Some(
            zone.offset_from_utc_datetime(&DateTime::from_timestamp(seconds, 0)?.naive_utc())
                .fix()
                .local_minus_utc(),
        )
    };
    zone.and_then(at).unwrap_or(0).into()
}

fn two_digits(before: &[u8], number: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(before);
    match number {
        0..100 => out.extend_from_slice(&[b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]),
        _ => integer(number, out),
    }
}

/// Gives what goes at the very end. The calendar repeats every 400 years, which reaches any year.
fn date(days: i64, out: &mut Vec<u8>) -> &'static [u8] {
    const CYCLE_DAYS: i64 = 146_097;
    let day = chrono::NaiveDate::from_epoch_days(days.rem_euclid(CYCLE_DAYS) as i32).unwrap_or_default();
    let year = i64::from(day.year()) + days.div_euclid(CYCLE_DAYS) * 400;
    let shown = if year > 0 { year } else { 1 - year };
    two_digits(b"", shown / 100, out);
    two_digits(b"", shown % 100, out);
    two_digits(b"-", day.month().into(), out);
    two_digits(b"-", day.day().into(), out);
    if year > 0 { b"" } else { b" BC" }
}

fn clock((seconds, nanos): Moment, out: &mut Vec<u8>) {
    two_digits(b"", seconds / 3600, out);
    two_digits(b":", seconds / 60 % 60, out);
    two_digits(b":", seconds % 60, out);
    if nanos != 0 {
        out.push(b'.');
        out.extend_from_slice(
            itoa::Buffer::new().format(SECOND_NANOS + nanos)[1..].trim_end_matches('0').as_bytes(),
        );
    }
}

fn timestamp((seconds, nanos): Moment, offset: Option<i64>, out: &mut Vec<u8>) {
    let local = seconds.saturating_add(offset.unwrap_or(0));
    let era = date(local.div_euclid(DAY_SECONDS), out);
    out.push(b' ');
    clock((local.rem_euclid(DAY_SECONDS), nanos), out);
    if let Some(offset) = offset {
        let size = offset.abs();
        two_digits(if offset < 0 { b"-" } else { b"+" }, size / 3600, out);
        for (_, part) in
            [(3600, size / 60 % 60), (60, size % 60)].into_iter().filter(|(unit, _)| size % unit != 0)
        {
            two_digits(b":", part, out);
        }
    }
    out.extend_from_slice(era);
}

fn interval(
    IntervalMonthDayNano { months, days, nanoseconds }: IntervalMonthDayNano,
    is_binary: bool,
    out: &mut Vec<u8>,
) -> Written {
    if is_binary {
        micros((nanoseconds.div_euclid(SECOND_NANOS), nanoseconds.rem_euclid(SECOND_NANOS)), out)?;
        out.extend(days.to_be_bytes().into_iter().chain(months.to_be_bytes()));
        return Ok(());
    }
    // A part that follows a negative one has its sign written.
    let (start, mut follows_negative) = (out.len(), false);
    let mut begin = |is_negative: bool, out: &mut Vec<u8>| {
        out.extend((out.len() > start).then_some(b' '));
        out.extend(is_negative.then_some(b'-').or(follows_negative.then_some(b'+')));
        follows_negative = is_negative;
    };
    for (count, unit) in [(months / 12, " year"), (months % 12, " mon"), (days, " day")]
        .into_iter()
        .filter(|(count, _)| *count != 0)
    {
        begin(count < 0, out);
        integer(count.unsigned_abs(), out);
        out.extend(unit.bytes().chain((count != 1).then_some(b's')));
    }
    if nanoseconds != 0 || out.len() == start {
        begin(nanoseconds < 0, out);
        clock(((nanoseconds / SECOND_NANOS).abs(), (nanoseconds % SECOND_NANOS).abs()), out);
    }
    Ok(())
}
