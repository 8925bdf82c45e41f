//! Whether two nested locks that look alike are one object, or two that another thread can take
//! the other way round, as in `transfer(from, to)`.

use std::iter;

use super::{
    code::{Dispatch, Name, Op, Value},
    flow::{Flows, How, Point},
};

/// One part of an expression such as `this.accounts.get(id)`, which is read from the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    /// A field, or a method that takes no arguments.
    Member(Name),
    /// Some other step, whose result may differ from any other's.
    Step(Point),
    Parameter(usize, Value),
}

/// Compares the first operands of the last steps of two chains of calls that start in one method.
pub fn are_peers(flows: &Flows<'_>, chains: &[Vec<Point>; 2]) -> bool {
    let near = chains.each_ref().map(|it| expression(flows, it));
    let far = from_afar(flows, chains);
    // No other thread has a copy that was just made.
    let is_fresh = |parts: &Vec<Part>| matches!(parts.last(), Some(&Part::Step(at)) if matches!(flows.step(at).op, Op::New(_) | Op::Call(Dispatch::Exact, _)));
    // Where one is reached through the other, as a child is, the structure puts them in order.
    let are_level = near[0].len() == near[1].len() || far[0].len() == far[1].len();
    far[0] != far[1] && are_level && !near.iter().any(is_fresh)
}

/// Whether they are surely one object, or the two `halves` of one.
pub fn are_one(flows: &Flows<'_>, chains: &[Vec<Point>; 2], halves: bool) -> bool {
    let [outer, inner] = from_afar(flows, chains);
    outer.get(halves.into()..) == inner.get(halves.into()..)
}

/// Both expressions, followed back through the callers of the method in which the chains start.
fn from_afar(flows: &Flows<'_>, chains: &[Vec<Point>; 2]) -> [Vec<Part>; 2] {
    let parent = |at: &Point| {
        flows.instances[at.instance]
            .parent
            .filter(|it| it.1 == How::Call)
            .map(|it| it.0)
    };
    let mut callers = Vec::from_iter(iter::successors(parent(&chains[0][0]), parent));
    callers.reverse();
    (chains.each_ref()).map(|it| expression(flows, &[&callers[..], it].concat()))
}

fn expression(flows: &Flows<'_>, chain: &[Point]) -> Vec<Part> {
    const LONGEST: usize = 100;
    let names = &flows.code.names;
    let operand = |at: Point, number: usize| {
        flows
            .operands(at)
            .get(number)
            .copied()
            .unwrap_or(Value::NONE)
    };
    let (mut parts, mut level) = (Vec::new(), chain.len() - 1);
    let mut value = operand(chain[level], 0);
    for _ in 0..LONGEST {
        let instance = chain[level].instance;
        let body = flows.body(instance);
        let Some(step) = body.maker(value) else {
            let is_passed = flows.instances[instance]
                .parent
                .is_none_or(|it| it.1 != How::Callback);
            if level == 0 || !is_passed || !value.is_object() {
                parts.push(Part::Parameter(instance.index(), value));
                break;
            }
            level -= 1;
            value = operand(chain[level], value.0 as usize);
            continue;
        };
        let at = Point { instance, step };
        value = operand(at, 0);
        match flows.step(at).op {
            Op::Cast(_) => {}
            Op::Get(member) => parts.push(Part::Member(names[member].name)),
            Op::Call(Dispatch::Virtual, member)
                if flows.operands(at).len() == 1
                    && !names[names[member].name].starts_with("next") =>
            {
                parts.push(Part::Member(names[member].name));
            }
            Op::Call(Dispatch::Virtual, _) | Op::GetElement => parts.push(Part::Step(at)),
            Op::GetStatic(member) => {
                parts.push(Part::Member(names[member].name));
                break;
            }
            op => {
                // What a lambda captured is stored by the steps that follow its making.
                let stores =
                    (step + 1..body.steps.len() as u32).map(|step| Point { instance, step });
                let mut stores = stores.map_while(|it| match flows.step(it).op {
                    Op::Put(field) if op == Op::New(names[field].class) => {
                        Some((names[field].name, it))
                    }
                    _ => None,
                });
                let Some((_, store)) = stores.find(|it| parts.last() == Some(&Part::Member(it.0)))
                else {
                    parts.push(Part::Step(at));
                    break;
                };
                parts.pop();
                value = operand(store, 1);
            }
        }
    }
    parts
}
