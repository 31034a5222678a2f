//! JSON's arrows. The parser binds them more loosely than `=`, so `j ->> 'a' = 'x'` would look up a boolean.
//! Each goes to it as a mark between two `||`, which bind as PostgreSQL's arrows do, and is then put back.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Value, VisitMut, visit_expressions_mut};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

pub fn disguise(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut disguised = Vec::with_capacity(tokens.len());
    for own in tokens {
        match own.token {
            Token::Arrow | Token::LongArrow => {
                let parts =
                    [Token::StringConcat, Token::Placeholder(own.token.to_string()), Token::StringConcat];
                disguised.extend(parts.map(|token| TokenWithSpan::new(token, own.span)));
            }
            _ => disguised.push(own),
        }
    }
    disguised
}

pub fn restore(tree: &mut impl VisitMut) {
    let _: ControlFlow<()> = visit_expressions_mut(tree, |expr| {
        if let Expr::BinaryOp { left, op, .. } = expr
            && let Expr::BinaryOp { left: document, right: mark, .. } = &mut **left
            && let Expr::Value(mark) = &**mark
            && let Value::Placeholder(mark) = &mark.value
            && mark.starts_with("->")
        {
            *op = if mark == "->" { BinaryOperator::Arrow } else { BinaryOperator::LongArrow };
            **left = super::spellings::taken(document);
        }
        ControlFlow::Continue(())
    });
}
