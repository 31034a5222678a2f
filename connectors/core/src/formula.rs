//! Text that must not stay as it is in a CSV file for people.

/// Whether a spreadsheet would run the text. A signed number and a telephone number are left as they are.
pub fn is_formula(text: &str) -> bool {
    match text.trim_start_matches(' ').as_bytes() {
        [b'=' | b'@' | b'\t' | b'\r', ..] => true,
        [b'+', rest @ ..] => !rest.iter().all(|byte| b"0123456789 .-()".contains(byte)),
        [b'-', rest @ ..] => !rest.iter().all(|byte| b"0123456789.".contains(byte)),
        _ => false,
    }
}
