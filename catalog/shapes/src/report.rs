//! What a validation found, for people and as SHACL's own report.

use std::fmt::{self, Write};

use oxigraph::model::{Literal, NamedNode, Term};

use crate::SH;

/// How many violations a report's text names.
const SPELLED_OUT: usize = 10;

#[derive(Clone, Debug)]
pub struct Violation {
    pub focus: Term,
    /// What people call the focus node.
    pub title: Option<String>,
    pub path: Option<NamedNode>,
    pub value: Option<Term>,
    pub shape: String,
    /// Its name, without `ConstraintComponent`.
    pub component: &'static str,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct Report(pub Vec<Violation>);

impl Report {
    /// An `sh:ValidationReport`, in Turtle.
    pub fn turtle(&self) -> String {
        let mut text =
            format!("@prefix sh: <{SH}> .\n[] a sh:ValidationReport ; sh:conforms {}", self.0.is_empty());
        for Violation { focus, path, value, shape, component, message, .. } in &self.0 {
            let message = Literal::new_simple_literal(message);
            let _ = write!(
                text,
                " ;\n  sh:result [ a sh:ValidationResult ; sh:resultSeverity sh:Violation ; sh:focusNode {focus} ;\n    \
                 sh:sourceShape <{shape}> ; sh:sourceConstraintComponent sh:{component}ConstraintComponent ;\n    "
            );
            text.extend(path.iter().map(|path| format!("sh:resultPath {path} ; ")));
            text.extend(value.iter().map(|value| format!("sh:value {value} ; ")));
            let _ = write!(text, "sh:resultMessage {message} ]");
        }
        text + " .\n"
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SHACL validation failed, so nothing was stored:")?;
        for Violation { focus, title, value, message, .. } in self.0.iter().take(SPELLED_OUT) {
            write!(f, "\n- {}: {message}", title.clone().unwrap_or_else(|| focus.to_string()))?;
            value.iter().try_for_each(|value| write!(f, " (found {:.200})", value.to_string()))?;
        }
        match self.0.len().saturating_sub(SPELLED_OUT) {
            0 => Ok(()),
            more => write!(f, "\n- and {more} more"),
        }
    }
}
