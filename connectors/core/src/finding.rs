/// The outcome of one of `vlake doctor`'s checks.
#[derive(Clone, Debug)]
pub struct Finding {
    /// `reach`, `version`, `rights` or `catalog`.
    pub check: &'static str,
    pub verdict: Verdict,
    /// What was found, and for a fault what to do.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    /// It works, and could be better.
    Warning,
    Failed,
}

impl Finding {
    pub fn new(check: &'static str, verdict: Verdict, detail: impl Into<String>) -> Self {
        Self { check, verdict, detail: detail.into() }
    }

    /// `oldest` is the first release that vlake is made for, as its major and minor numbers.
    pub fn of_version(product: &str, version: &str, oldest: [u32; 2]) -> Self {
        let numbers = version.split(|c: char| !c.is_ascii_digit()).map_while(|own| own.parse::<u32>().ok());
        match Vec::from_iter(numbers.chain([0]).take(2))[..] >= oldest[..] {
            true => Self::new("version", Verdict::Ok, format!("{product} {version}")),
            false => {
                let [major, minor] = oldest;
                let detail =
                    format!("{product} {version} is older than {major}.{minor}; upgrade it if you can");
                Self::new("version", Verdict::Warning, detail)
            }
        }
    }

    /// For an input source.
    pub fn of_account(may_write: bool) -> Self {
        match may_write {
            true => Self::new(
                "rights",
                Verdict::Warning,
                "the account may change data; vlake never does, but give it an account that may only SELECT",
            ),
            false => Self::new("rights", Verdict::Ok, "the account may change no table"),
        }
    }
}
