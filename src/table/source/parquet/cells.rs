//! Arrow's arrays as cells.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};
use jiff::tz::TimeZone;

use super::schema::ParquetColumn;
use crate::base::simd::vectorised;
use crate::base::{Error, Result};
use crate::cell::{Cell, number};
use crate::table::DateForm;
use crate::table::source::Batch;
use crate::table::source::batch::{Cells, Strip, Value};

/// A double gives back any decimal of this many digits.
const EXACT_DIGITS: usize = 15;
const SECONDS_PER_DAY: i64 = 86_400;

pub fn batch(arrays: &[ArrayRef], columns: &[ParquetColumn], first_line: u64) -> Result<Batch> {
    let mut batch = Batch { lines: (first_line..).take(super::row_count(arrays)).collect(), ..Batch::default() };
    let mut strips = Vec::new();
    let mut arrays = arrays.iter();
    for column in columns {
        let array = if column.is_skipped { None } else { arrays.next() };
        strips.push(array.map_or(Ok(Strip::Empty), |array| strip(array, column, &mut batch.text))?);
    }
    batch.cells = Cells::Strips(strips);
    Ok(batch)
}

fn strip(array: &dyn Array, column: &ParquetColumn, store: &mut String) -> Result<Strip> {
    let zone = column.zone.as_ref();
    Ok(match array.data_type() {
        DataType::Int64 if let Some(form) = column.period => periods(array, form),
        DataType::Int8 => whole_numbers::<Int8Type>(array, store, f64::from),
        DataType::Int16 => whole_numbers::<Int16Type>(array, store, f64::from),
        DataType::Int32 => whole_numbers::<Int32Type>(array, store, f64::from),
        DataType::Int64 => whole_numbers::<Int64Type>(array, store, |value| value as f64),
        DataType::UInt8 => whole_numbers::<UInt8Type>(array, store, f64::from),
        DataType::UInt16 => whole_numbers::<UInt16Type>(array, store, f64::from),
        DataType::UInt32 => whole_numbers::<UInt32Type>(array, store, f64::from),
        DataType::UInt64 => whole_numbers::<UInt64Type>(array, store, |value| value as f64),
        DataType::Float16 => floats(doubles::<Float16Type>(array, f64::from), store),
        DataType::Float32 => {
            let mut singles = doubles::<Float32Type>(array, f64::from);
            number::restore_decimals(&mut singles);
            floats(singles, store)
        }
        DataType::Float64 => floats(doubles::<Float64Type>(array, f64::from), store),
        DataType::Decimal32(..) => decimals::<Decimal32Type>(array, store, f64::from),
        DataType::Decimal64(..) => decimals::<Decimal64Type>(array, store, |digits| digits as f64),
        DataType::Decimal128(..) => {
            decimals::<Decimal128Type>(array, store, |digits| i64::try_from(digits).map_or(f64::MAX, |it| it as f64))
        }
        DataType::Decimal256(..) => spelt_decimals::<Decimal256Type>(array, store),
        DataType::Boolean => values(array.as_boolean(), |value| Value::boolean(store, value)),
        DataType::Utf8View => values(array.as_string_view(), |text| Value::text(store, text)),
        // Older writers leave text unmarked.
        DataType::BinaryView => values(array.as_binary_view(), |bytes| match str::from_utf8(bytes) {
            Ok(text) => Value::text(store, text),
            Err(_) => Value::text(store, &hex::encode(bytes)),
        }),
        DataType::FixedSizeBinary(16) => values(array.as_fixed_size_binary(), |bytes| {
            Value::text(store, &uuid::Uuid::from_slice(bytes).unwrap_or_default().to_string())
        }),
        DataType::Date32 => values(array.as_primitive::<Date32Type>(), |days| Value::date(store, days.into())),
        DataType::Date64 => days::<Date64Type>(array, 1000, None, store),
        DataType::Timestamp(TimeUnit::Second, _) => days::<TimestampSecondType>(array, 1, zone, store),
        DataType::Timestamp(TimeUnit::Millisecond, _) => days::<TimestampMillisecondType>(array, 1000, zone, store),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            days::<TimestampMicrosecondType>(array, 1_000_000, zone, store)
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            days::<TimestampNanosecondType>(array, 1_000_000_000, zone, store)
        }
        DataType::Null => Strip::Empty,
        other => return Err(Error::internal(format!("a Parquet column of type {other} was not left out"))),
    })
}

fn values<T>(items: impl IntoIterator<Item = Option<T>>, mut convert: impl FnMut(T) -> Value) -> Strip {
    Strip::Values(items.into_iter().map(|item| item.map_or(Value::EMPTY, &mut convert)).collect())
}

/// NaN where a value is null.
fn doubles<T: ArrowPrimitiveType>(array: &dyn Array, widen: impl Fn(T::Native) -> f64) -> Vec<f64> {
    let array = array.as_primitive::<T>();
    let mut doubles = vec![0.0; array.len()];
    vectorised!(for (double, value) in doubles.iter_mut().zip(array.values()) {
        *double = widen(*value);
    });
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        for row in (!nulls.inner()).set_indices() {
            doubles[row] = f64::NAN;
        }
    }
    doubles
}

fn any_beyond(values: &[f64], largest: f64) -> bool {
    // Without an early exit, the loop is vectorised.
    vectorised!(values.iter().fold(false, move |is_beyond, value| is_beyond | (value.abs() > largest)))
}

fn whole_numbers<T>(array: &dyn Array, store: &mut String, widen: impl Fn(T::Native) -> f64) -> Strip
where
    T: ArrowPrimitiveType<Native: Into<i128>>,
{
    let doubles = doubles::<T>(array, widen);
    if size_of::<T::Native>() > 4 && any_beyond(&doubles, number::LARGEST_WHOLE as f64) {
        return values(array.as_primitive::<T>(), |value| Value::whole(store, value.into()));
    }
    Strip::Numbers(doubles)
}

fn floats(doubles: Vec<f64>, store: &mut String) -> Strip {
    if any_beyond(&doubles, f64::MAX) {
        return Strip::Values(doubles.into_iter().map(|value| Value::float(store, value)).collect());
    }
    Strip::Numbers(doubles)
}

/// `widen` gives a decimal's digits without its point.
fn decimals<T: DecimalType>(array: &dyn Array, store: &mut String, widen: impl Fn(T::Native) -> f64) -> Strip {
    let unit = usize::try_from(array.as_primitive::<T>().scale()).ok().and_then(|it| number::POWERS_OF_TEN.get(it));
    let digits = doubles::<T>(array, widen);
    match unit {
        // Both numbers are exact, so their quotient is the double nearest to the decimal.
        Some(unit) if !any_beyond(&digits, 1e15 - 1.0) => Strip::Numbers(digits.iter().map(|it| it / unit).collect()),
        _ => spelt_decimals::<T>(array, store),
    }
}

/// A decimal that is too long for a double stays text, so that an id is kept exactly.
fn spelt_decimals<T: DecimalType>(array: &dyn Array, store: &mut String) -> Strip {
    let array = array.as_primitive::<T>();
    let texts = (0..array.len()).map(|row| array.is_valid(row).then(|| array.value_as_string(row)));
    values(texts, |text| {
        let text = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
        let digits = text.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
        match text.parse() {
            Ok(value) if digits <= EXACT_DIGITS => Value::Other(Cell::Number(value)),
            _ => Value::text(store, text),
        }
    })
}

fn periods(array: &dyn Array, form: DateForm) -> Strip {
    let date = |count: i64| form.day(count as f64).map_or(Value::EMPTY, |day| Value::Other(Cell::Date(day)));
    values(array.as_primitive::<Int64Type>(), date)
}

fn days<T>(array: &dyn Array, ticks_per_second: i64, zone: Option<&TimeZone>, store: &mut String) -> Strip
where
    T: ArrowPrimitiveType<Native = i64>,
{
    values(array.as_primitive::<T>(), |ticks| {
        let mut seconds = ticks.div_euclid(ticks_per_second);
        if let Some(zone) = zone
            && let Ok(moment) = jiff::Timestamp::from_second(seconds)
        {
            seconds += i64::from(zone.to_offset(moment).seconds());
        }
        Value::date(store, seconds.div_euclid(SECONDS_PER_DAY) as f64)
    })
}
