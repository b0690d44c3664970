//! The property of `infer-ownership`.

use ir_core::PassManager;
use ir_transforms::infer::{PASS, strip_ownership};

use crate::judge::{read, require_clean, run};
use crate::{Judge, Order, Violation};

impl Judge {
    pub(crate) fn inferred(&self, text: &str) -> Result<(), Violation> {
        let mut module = read(text)?;
        let before = run(&module);
        require_clean(&before)?;
        strip_ownership(&mut module);
        let mut module = read(&ir_text::to_string(&module))?;
        let order = Order { passes: vec![PASS.name], whole_module: false };
        self.optimize(&mut module, &order, PassManager::default())?;
        self.misbehavior(&module, &before, PASS.name)?;
        let (old, new) = (before.stats.retains, run(&module).stats.retains);
        // A trap may fall between a copy and the use that it is for.
        if new > old && before.outcome.is_ok() {
            return Err(Violation::new("it retains more", format!("{new} times, and was {old}")));
        }
        Ok(())
    }
}
