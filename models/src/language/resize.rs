//! The same scenario with more threads.

use super::{
    Scenario,
    syntax::{Declaration, Expr, ExprKind, Object, Place},
};

impl Scenario {
    /// This scenario with `size` elements in each of the declarations called `names`. A single
    /// thread becomes an array. Its text stays as it was.
    pub(crate) fn resized(&self, names: &[&str], size: i32) -> Self {
        let mut resized = self.clone();
        for declaration in &mut resized.declarations {
            if let Declaration::Object(Place { name, index }, object) = declaration
                && names.contains(&name.of(self.source.all_text()))
                && (index.is_some() || matches!(object, Object::Thread { .. }))
            {
                let kind = ExprKind::Number(size);
                *index = Some(Box::new(Expr {
                    span: *name,
                    height: 1,
                    kind,
                }));
            }
        }
        resized
    }
}
