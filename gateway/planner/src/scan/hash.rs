//! The hash mask. It is no function of SQL, so nobody can hash a guess to compare.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, StringBuilder};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::Result;
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const DIGEST_BYTES: usize = 16;
const TIME: &str = "%Y-%m-%dT%H:%M:%S%.f";

pub struct KeyedHash {
    keyed: Hmac<Sha256>,
    signature: Signature,
}

impl KeyedHash {
    pub const NAME: &str = "hash_mask";

    pub fn function(key: &[u8]) -> crate::Result<Arc<ScalarUDF>> {
        let keyed = Hmac::new_from_slice(key).map_err(|cause| crate::Error::Internal(cause.to_string()))?;
        Ok(Arc::new(Self { keyed, signature: Signature::any(1, Volatility::Immutable) }.into()))
    }

    pub fn suits(data_type: &DataType) -> bool {
        !data_type.is_nested()
    }

    fn digests(&self, values: &ArrayRef) -> Result<ArrayRef> {
        let values = match values.data_type() {
            DataType::Timestamp(_, Some(_)) => {
                cast(values, &DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))?
            }
            _ => values.clone(),
        };
        let options =
            FormatOptions::new().with_timestamp_format(Some(TIME)).with_timestamp_tz_format(Some(TIME));
        let formatter = ArrayFormatter::try_new(&values, &options)?;
        let (mut digests, mut text) = (StringBuilder::new(), String::new());
        for row in 0..values.len() {
            if values.is_null(row) {
                digests.append_null();
                continue;
            }
            text.clear();
            formatter.value(row).write(&mut text)?;
            let canonical = if values.data_type().is_numeric() { number(&text) } else { &text };
            let digest = self.keyed.clone().chain_update(canonical).finalize().into_bytes();
            digests.append_value(hex::encode(&digest[..DIGEST_BYTES]));
        }
        Ok(Arc::new(digests.finish()))
    }
}

/// Without the zeros that only its type gives it, so that 42, 42.00 and `'42'` are one value.
fn number(text: &str) -> &str {
    match if text.contains(['e', 'E']) { text } else { crate::exactness::trimmed(text) } {
        "-0" => "0",
        trimmed => trimmed,
    }
}

impl ScalarUDFImpl for KeyedHash {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _arguments: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.digests(&call.args[0].to_array(call.number_rows)?).map(ColumnarValue::Array)
    }
}

impl fmt::Debug for KeyedHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An engine has only one.
impl PartialEq for KeyedHash {
    fn eq(&self, _other: &Self) -> bool {
        true
    }
}

impl Eq for KeyedHash {}

impl Hash for KeyedHash {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}
