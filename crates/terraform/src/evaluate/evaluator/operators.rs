//! Evaluates operators and conditional expressions.

use hcl_edit::expr::{BinaryOp, BinaryOperator as Operator, Conditional, Expression, UnaryOp, UnaryOperator};

use super::Evaluator;
use super::scope::{MAY_FAIL, Scope};
use super::traversal::is_splat;
use crate::evaluate::data::{DataType, Datum, Form, convert, equals, unify};
use crate::evaluate::outcome::{Outcome, Stop, invalid, unknown};

const NO_COMMON_TYPE: &str = "the two results have no type in common";

impl Evaluator<'_> {
    pub(super) fn unary(&mut self, scope: Scope<'_>, operation: &UnaryOp) -> Outcome<Datum> {
        let operand = self.expression(scope, &operation.expr)?;
        let result: Datum = match *operation.operator {
            UnaryOperator::Neg => operand.number()?.negated().into(),
            UnaryOperator::Not => (!operand.flag()?).into(),
        };
        Ok(result.marked_if(operand.is_marked))
    }

    pub(super) fn binary(&mut self, scope: Scope<'_>, operation: &BinaryOp) -> Outcome<Datum> {
        let operator = *operation.operator;
        if matches!(operator, Operator::And | Operator::Or) {
            return self.logical(scope, operation, operator == Operator::Or);
        }
        let (left, right) =
            (self.expression(scope, &operation.lhs_expr)?, self.expression(scope, &operation.rhs_expr)?);
        self.budget.spend_bytes(left.bytes().min(right.bytes()))?;
        let arithmetic = |operation| Ok(Datum::from(left.number()?.combine(right.number()?, operation)?));
        let result = match operator {
            Operator::Plus => arithmetic(|a, b| a + b)?,
            Operator::Minus => arithmetic(|a, b| a - b)?,
            Operator::Mul => arithmetic(|a, b| a * b)?,
            Operator::Mod => arithmetic(|a, b| a % b + 0.0)?,
            Operator::Div => left.number()?.divide(right.number()?)?.into(),
            _ => compare(operator, &left, &right)?.into(),
        };
        Ok(result.marked_if(left.is_sensitive() || right.is_sensitive()))
    }

    /// `||` if `deciding` is true, and `&&` if it is false. One operand with that value decides the result, even if the
    /// other is unknown. Older CLIs still fail if the other operand does, which matters only inside `try`.
    fn logical(&mut self, scope: Scope<'_>, operation: &BinaryOp, deciding: bool) -> Outcome<Datum> {
        let mut is_sensitive = false;
        let flags = [&operation.lhs_expr, &operation.rhs_expr].map(|operand| {
            let operand = self.expression(scope, operand)?;
            is_sensitive |= operand.is_marked;
            if matches!(operand.form, Form::Null(_)) {
                unknown("the CLI's versions differ on a null here")
            } else {
                operand.flag()
            }
        });
        let flag = match flags {
            [Err(Stop::Spent(gap)), _] | [_, Err(Stop::Spent(gap))] => return Err(Stop::Spent(gap)),
            [Ok(left), Ok(right)] => {
                if deciding {
                    left || right
                } else {
                    left && right
                }
            }
            [Ok(flag), Err(_)] | [Err(_), Ok(flag)] if flag == deciding && !scope.is_trying => flag,
            [Err(Stop::Unknown(gap)), _] | [_, Err(Stop::Unknown(gap))] => return Err(Stop::Unknown(gap)),
            [Ok(flag), Err(_)] | [Err(_), Ok(flag)] if flag == deciding => {
                return unknown("the CLI's versions differ on whether this fails");
            }
            [Err(stop), _] | [_, Err(stop)] => return Err(stop),
        };
        Ok(Datum::from(flag).marked_if(is_sensitive))
    }

    /// An error in the branch that is not taken is ignored, but that branch's type still converts the result.
    pub(super) fn conditional(&mut self, scope: Scope<'_>, conditional: &Conditional) -> Outcome<Datum> {
        let condition = self.expression(scope, &conditional.cond_expr)?;
        let (mut taken, mut other) = (&conditional.true_expr, &conditional.false_expr);
        if !condition.flag()? {
            std::mem::swap(&mut taken, &mut other);
        }
        let value = self.expression(scope, taken)?;
        let causes = self.memory.causes_so_far();
        let (other_type, is_sensitive) = match self.expression(scope, other) {
            Ok(other) if value.cannot_share_type(&other) => return invalid(NO_COMMON_TYPE),
            Ok(other) => {
                self.budget.spend_bytes(other.bytes_of_type())?;
                (other.data_type(), other.is_marked)
            }
            Err(Stop::Invalid(_)) => (type_on_failure(other), false),
            Err(Stop::Unknown(_)) => (DataType::Unsure, false),
            Err(spent) => return Err(spent),
        };
        self.memory.forget_causes_since(causes);
        self.budget.spend_bytes(value.bytes_of_type())?;
        let converted = match value.data_type() {
            _ if other_type == DataType::Any => value,
            DataType::Any => convert(&value, &other_type)?,
            own if own == other_type && !own.contains(&DataType::Unsure) => value,
            own if scope.is_trying && [&own, &other_type].iter().any(|one| one.contains(&DataType::Unsure)) => {
                return unknown(MAY_FAIL);
            }
            own => {
                self.budget.spend_bytes(value.bytes())?;
                let Some(common) = unify(&[&own, &other_type]) else {
                    return invalid(NO_COMMON_TYPE);
                };
                if scope.is_trying && common.contains(&DataType::Unsure) {
                    return unknown(MAY_FAIL);
                }
                convert(&value, &common)?
            }
        };
        self.marked(converted, is_sensitive || condition.is_marked)
    }
}

fn type_on_failure(expression: &Expression) -> DataType {
    match expression {
        Expression::Parenthesis(inner) => type_on_failure(inner.inner()),
        Expression::Variable(_) | Expression::FuncCall(_) => DataType::Any,
        Expression::Traversal(traversal)
            if traversal.expr.as_variable().is_some() && !traversal.operators.iter().any(|step| is_splat(step)) =>
        {
            DataType::Any
        }
        _ => DataType::Unsure,
    }
}

fn compare(operator: Operator, left: &Datum, right: &Datum) -> Outcome<bool> {
    let is_positive = |datum: &Datum| matches!(datum.form, Form::Positive);
    if is_positive(left) != is_positive(right) {
        // Every count from 1 up gives the same answer if the other side is at most 1, and the counts 1 and 2 agree.
        let with = |count: usize| {
            let [left, right] = [left, right].map(|one| if is_positive(one) { count.into() } else { one.clone() });
            compare(operator, &left, &right)
        };
        let bound = if is_positive(left) { right } else { left }.number()?.exactly()?;
        if bound <= 1.0 && with(1)? == with(2)? {
            return with(1);
        }
    }
    let ordering = || Ok::<_, Stop>(left.number()?.exactly()? - right.number()?.exactly()?);
    Ok(match operator {
        Operator::Eq => equals(left, right)?,
        Operator::NotEq => !equals(left, right)?,
        Operator::Less => ordering()? < 0.0,
        Operator::LessEq => ordering()? <= 0.0,
        Operator::Greater => ordering()? > 0.0,
        _ => ordering()? >= 0.0,
    })
}
