//! `Thread.dump_to_file -format=json`. Keys may come in any order, and unknown ones are skipped.

use std::io::Read;

use super::{
    Error, identity,
    input::Input,
    major_version, number, seconds,
    tokens::{Stop, Token, unescape},
};
use crate::diagnose::dump::{Draft, Dump, Form, State};

/// How many bytes [`starts`] needs.
pub const LOOKAHEAD: usize = 64;

pub fn starts(ahead: &[u8]) -> bool {
    let inside = ahead.trim_ascii_start().strip_prefix(b"{");
    inside.is_some_and(|it| it.trim_ascii_start().starts_with(b"\"threadDump\""))
}

pub fn read(input: &mut Input<impl Read>) -> Result<Dump, Error> {
    let mut reader = Reader {
        input,
        dump: Dump::new(Form::Json),
        draft: Draft::default(),
    };
    let outcome = reader.object(|reader, key| match key {
        b"threadDump" => reader.object(Reader::dump_field),
        _ => reader.skip(),
    });
    match outcome {
        Ok(()) => {}
        Err(Stop::Broken) => reader.dump.truncated = Some(reader.input.line),
        Err(Stop::Failed(error)) => return Err(error),
    }
    Ok(reader.dump)
}

struct Reader<'a, R> {
    input: &'a mut Input<R>,
    dump: Dump,
    draft: Draft,
}

type Step = Result<(), Stop>;

impl<R: Read> Reader<'_, R> {
    fn dump_field(&mut self, key: &[u8]) -> Step {
        match key {
            b"processId" => self.scalars(|dump, _, it| dump.pid = number(it)),
            b"time" => self.scalars(|dump, _, it| dump.time = seconds(it)),
            b"runtimeVersion" => self.scalars(|dump, _, it| dump.jdk = major_version(it)),
            b"threadContainers" => self.objects(Self::container),
            _ => self.skip(),
        }
    }

    fn container(&mut self) -> Step {
        let (before, mut counted) = (self.dump.threads.len(), 0_u64);
        self.fields(|reader, key| match key {
            b"threads" => reader.objects(Self::thread),
            b"threadCount" => reader.scalars(|_, _, it| counted = number(it).unwrap_or(0)),
            _ => reader.skip(),
        })?;
        let missing = counted.saturating_sub((self.dump.threads.len() - before) as u64);
        self.dump.unlisted = self.dump.unlisted.saturating_add(missing);
        Ok(())
    }

    fn thread(&mut self) -> Step {
        self.fields(Self::thread_field)?;
        // Before JDK 25 only the stack says so. Of the empty stacks, the JVM's own have fixed names.
        let Draft { stack, name, .. } = &mut self.draft;
        if stack.state.is_none() {
            let root = self.dump.frames(stack).next_back();
            let is_virtual = match root {
                Some(root) => {
                    root.method() == "java.lang.VirtualThread.run"
                    // A stack is cut after 1,024 frames, and then only its top can tell.
                    || self.dump.frames(stack).take(3).any(|it| it.method().starts_with("java.lang.VirtualThread.park"))
                }
                None => !is_stackless_service(name),
            };
            stack.is_virtual |= is_virtual;
        }
        self.dump.add(&mut self.draft);
        Ok(())
    }

    fn thread_field(&mut self, key: &[u8]) -> Step {
        match key {
            b"tid" => self.scalars(|_, draft, it| draft.id = number(it).unwrap_or(0)),
            b"name" => self.scalars(|_, draft, it| draft.name = unescape(it).into_bytes()),
            b"virtual" => self.scalars(|_, draft, it| draft.stack.is_virtual = it == b"true"),
            b"state" => self.scalars(|_, draft, it| draft.stack.state = State::parse(it)),
            b"carrier" => self.scalars(|_, draft, _| draft.stack.is_mounted = true),
            b"stack" => self.scalars(|dump, draft, it| {
                draft.stack.frames.push(dump.intern_frame(it, unescape));
            }),
            b"blockedOn" | b"waitingOn" | b"parkBlocker" => {
                self.scalars(|dump, draft, it| draft.wants = identity(dump, it).or(draft.wants))
            }
            b"monitorsOwned" => {
                self.scalars(|dump, draft, it| draft.holds.extend(identity(dump, it)))
            }
            _ => self.skip(),
        }
    }

    fn object(&mut self, field: impl FnMut(&mut Self, &[u8]) -> Step) -> Step {
        match self.input.token()? {
            Token::Open => self.fields(field),
            _ => Err(Stop::Broken),
        }
    }

    /// The rest of an object that is open. `field` takes the value of each key.
    fn fields(&mut self, mut field: impl FnMut(&mut Self, &[u8]) -> Step) -> Step {
        // Longer than any key that we know.
        let mut key = [0; 24];
        loop {
            let length = match self.input.token()? {
                Token::Close => return Ok(()),
                Token::Scalar(written) => {
                    let length = written.len().min(key.len());
                    key[..length].copy_from_slice(&written[..length]);
                    length
                }
                Token::Open | Token::Null => return Err(Stop::Broken),
            };
            field(self, &key[..length])?;
        }
    }

    /// An array of objects. `rest` takes each once it is open.
    fn objects(&mut self, rest: fn(&mut Self) -> Step) -> Step {
        let Token::Open = self.input.token()? else {
            return Err(Stop::Broken);
        };
        loop {
            match self.input.token()? {
                Token::Open => rest(self)?,
                Token::Close => return Ok(()),
                Token::Scalar(_) | Token::Null => return Err(Stop::Broken),
            }
        }
    }

    /// Gives `each` every scalar in the next value, keys included, however deep.
    fn scalars(&mut self, mut each: impl FnMut(&mut Dump, &mut Draft, &[u8])) -> Step {
        let mut depth = 0_usize;
        loop {
            match self.input.token()? {
                Token::Open => depth += 1,
                Token::Close => depth = depth.checked_sub(1).ok_or(Stop::Broken)?,
                Token::Scalar(raw) => each(&mut self.dump, &mut self.draft, raw),
                Token::Null => {}
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn skip(&mut self) -> Step {
        self.scalars(|_, _, _| {})
    }
}

/// Whether it is one of the platform threads that run no Java code.
fn is_stackless_service(name: &[u8]) -> bool {
    let services = [
        "Signal Dispatcher",
        "Notification Thread",
        "Attach Listener",
        "DestroyJavaVM",
        "Service Thread",
        "Monitor Deflation Thread",
        "JFR ",
        "JDWP ",
        "JVMCI",
        "process reaper",
    ];
    services.iter().any(|it| name.starts_with(it.as_bytes()))
}
