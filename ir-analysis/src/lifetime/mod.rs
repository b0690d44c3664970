//! Lifetimes in ownership SSA: what keeps a value alive, and what needs it alive.

mod dependence;
mod scopes;
mod uses;

pub use dependence::{Dependence, dependence, dependents};
pub(crate) use scopes::reborrows_by_owner;
pub use scopes::{
    borrow_introducers, borrow_introducers_within, coroutine_token, enclosing_values,
    may_borrow_lexically, opens_scope, owners_of_reborrows,
};
pub use uses::{LifetimeUses, lifetime_ends};
