//! A program in the making, with its comments.

use pinproof_models::program::{
    Action, Block, Method, Notes, Object, Part, Program, Ref, Routine, Span, Statement, Thread,
};
use pinproof_report::text::printable;

use super::names::{Names, method_name};
use crate::diagnose::{
    report::words,
    snapshot::{Group, Snapshot},
};

const COMMENT_LETTERS: usize = 300;

/// How many threads or objects a declaration has.
#[derive(Clone, Copy)]
pub enum Size {
    Single,
    Array(usize),
    /// This many now, and one more for each carrier that is added.
    Scaled(usize),
}

pub struct Builder {
    pub program: Program,
    pub names: Names,
    notes: Notes,
}

impl Builder {
    pub fn new(carriers: usize, comment: &str) -> Self {
        let mut builder = Self {
            program: Program::new(carriers),
            names: Names::default(),
            notes: Notes::default(),
        };
        builder.comment(Part::Carriers, comment);
        builder
    }

    pub fn comment(&mut self, part: Part, comment: &str) {
        if !comment.is_empty() {
            self.notes.comments.insert(part, one_line(comment));
        }
    }

    /// Puts a comment on the first statement of `code`.
    pub fn remark(&mut self, mut code: Block, comment: &str) -> Block {
        // Any place will do that tells it from the other statements.
        let span = Span {
            line: self.notes.comments.len() as u32 + 1,
            ..Span::default()
        };
        code.statements[0].span = span;
        self.comment(Part::Statement(span), comment);
        code
    }

    /// Sets `max_pool` to the number of carriers.
    pub fn forbid_spares(&mut self, comment: &str) {
        self.program.max_pool = Some(self.program.carriers);
        self.notes.scaled.insert(Part::MaxPool);
        self.comment(Part::MaxPool, comment);
    }

    pub fn object(&mut self, wish: &str, role: &str, size: Size, object: Object) -> Ref {
        let size = self.size(
            Part::Object(self.program.objects.declarations().len()),
            size,
        );
        self.program
            .objects
            .declare(&self.names.with_role(wish, role), size, object)
    }

    pub fn guessed_object(&mut self, wish: &str, role: &str, object: Object, guess: &str) -> Ref {
        let named = self.object(wish, role, Size::Single, object);
        self.comment(Part::Object(named.declaration), &format!("GUESS: {guess}"));
        named
    }

    /// Gives its position.
    pub fn class(&mut self, wish: &str, comment: &str, body: Block) -> usize {
        let position = self.program.classes.len();
        self.comment(Part::Class(position), comment);
        self.program.classes.push(Routine {
            name: self.names.or(wish, "Initialised"),
            body: body.into(),
        });
        position
    }

    pub fn thread(&mut self, wish: &str, size: Size, comment: &str, thread: Thread) {
        let part = Part::Thread(self.program.threads.declarations().len());
        let size = self.size(part, size);
        self.comment(part, comment);
        self.program
            .threads
            .declare(&self.names.or(wish, "worker"), size, thread);
    }

    /// Threads that stand for `group`. Their comment says what it does, after `lead`.
    pub fn group(
        &mut self,
        snapshot: &Snapshot<'_>,
        group: &Group<'_>,
        size: Size,
        lead: &str,
        body: Block,
    ) {
        let entry = group.frames.iter().copied().rfind(|it| !it.is_jdk());
        let family = Some(snapshot.stem(group.sample[0])).filter(|it| !it.is_empty());
        let comment = format!("{lead}{}", words::whole(snapshot, group));
        self.thread(
            family.unwrap_or(method_name(entry)),
            size,
            &comment,
            thread(group.stack.is_virtual, body),
        );
    }

    fn size(&mut self, part: Part, size: Size) -> Option<usize> {
        match size {
            Size::Single => None,
            Size::Array(size) => Some(size),
            Size::Scaled(size) => {
                self.notes.scaled.insert(part);
                Some(size)
            }
        }
    }

    /// The scenario, under some lines of comment.
    pub fn text(&self, head: &[String]) -> String {
        let head = head.iter().map(|it| format!("// {}\n", one_line(it)));
        head.chain([self.program.with_notes(&self.notes).to_string()])
            .collect()
    }
}

fn one_line(comment: &str) -> String {
    printable(&comment.chars().take(COMMENT_LETTERS).collect::<String>())
}

pub fn thread(is_virtual: bool, body: Block) -> Thread {
    Thread {
        is_virtual,
        ..Thread::of_virtual(body)
    }
}

pub fn only(action: impl Into<Action>) -> Block {
    Block::from_iter([action.into()])
}

/// `inside`, between two calls on `object`.
pub fn between(object: &Ref, [first, last]: [Method; 2], inside: Block) -> Block {
    joined([
        only(Action::on(object, first)),
        inside,
        only(Action::on(object, last)),
    ])
}

pub fn joined(blocks: impl IntoIterator<Item = Block>) -> Block {
    let statements: Vec<Statement> = blocks.into_iter().flat_map(|it| it.statements).collect();
    Block {
        statements,
        ..Block::default()
    }
}
