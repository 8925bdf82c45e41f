//! Joins classes that were lowered apart, each batch with names of its own.

use std::mem;

use index_vec::IndexVec;

use super::{Code, Member, MemberId, Name, Op};

impl Code {
    /// Adds the classes of `other`, but for those that an earlier class hides.
    pub fn absorb(&mut self, mut other: Self) {
        let names: IndexVec<Name, Name> =
            other.names.texts().map(|it| self.names.name(it)).collect();
        let rename = |it: Member| Member {
            class: names[it.class],
            name: names[it.name],
            descriptor: names[it.descriptor],
        };
        let members: IndexVec<MemberId, MemberId> = other
            .names
            .members()
            .map(|it| self.names.member(rename(it)))
            .collect();
        let mut methods = mem::take(&mut other.methods).into_iter();
        let mut is_hidden = false;
        for mut class in other.classes {
            let mut own = Vec::from_iter(methods.by_ref().take(class.methods.len()));
            // Its lambdas follow each class.
            if !class.is_lambda() {
                is_hidden = self.class(names[class.name]).is_some();
            }
            if is_hidden {
                continue;
            }
            let single = [&mut class.name, &mut class.host, &mut class.origin].into_iter();
            let optional = class.superclass.iter_mut().chain(&mut class.source);
            single
                .chain(optional)
                .chain(&mut class.interfaces)
                .chain(&mut class.fields)
                .for_each(|it| *it = names[*it]);
            for method in &mut own {
                method.class = self.classes.next_idx();
                (method.name, method.descriptor) = (names[method.name], names[method.descriptor]);
                for step in &mut method.body.steps {
                    match &mut step.op {
                        Op::New(it) | Op::ClassLiteral(it) | Op::Initialise(it) | Op::Cast(it) => {
                            *it = names[*it]
                        }
                        Op::Get(it)
                        | Op::Put(it)
                        | Op::GetStatic(it)
                        | Op::PutStatic(it)
                        | Op::Call(_, it) => *it = members[*it],
                        Op::NewArray
                        | Op::GetElement
                        | Op::PutElement
                        | Op::Merge
                        | Op::Return
                        | Op::Enter => {}
                    }
                }
            }
            self.insert(class, own);
        }
    }
}
