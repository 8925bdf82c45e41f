//! `ThreadInfo` objects, as Spring Boot's `/actuator/threaddump` writes them.

use std::io::Read;

use super::tokens::{Step, Stop, Token, unescape};
use crate::diagnose::{
    dump::{Draft, Dump, Form, State},
    read::{input::Input, lossy, number},
};

/// Takes the value of `key`, if that is a field of a `ThreadInfo`.
pub fn field(
    input: &mut Input<impl Read>,
    key: &[u8],
    dump: &mut Dump,
    draft: &mut Draft,
) -> Result<bool, Stop> {
    match key {
        b"threadName" => input.scalars(|it| draft.name = unescape(it).into_bytes()),
        b"threadId" => input.scalars(|it| draft.id = number(it).unwrap_or(0)),
        b"threadState" => {
            dump.form = Form::Management;
            input.scalars(|it| draft.stack.state = State::parse(it))
        }
        b"lockOwnerId" => input.scalars(|it| draft.owner = number(it)),
        b"lockInfo" => match input.token()? {
            Token::Open => lock(input).map(|(class, hash)| {
                draft.wants = dump.intern_object(class.as_bytes(), Some(hash.as_bytes()));
            }),
            _ => Ok(()),
        },
        b"lockedMonitors" | b"lockedSynchronizers" => input.objects(|input| {
            let (class, hash) = lock(input)?;
            draft
                .holds
                .extend(dump.intern_object(class.as_bytes(), Some(hash.as_bytes())));
            Ok(())
        }),
        b"stackTrace" => input.objects(|input| frame(input, dump, draft)),
        _ => return Ok(false),
    }?;
    Ok(true)
}

/// Its class, and its identity in hexadecimal.
fn lock(input: &mut Input<impl Read>) -> Result<(String, String), Stop> {
    let (mut class, mut hash) = (String::new(), 0_u32);
    input.fields(|input, key| match key {
        b"className" => input.text(&mut class),
        b"identityHashCode" => input.scalars(|it| hash = number(it).unwrap_or(0)),
        _ => input.skip(),
    })?;
    Ok((class, format!("{hash:x}")))
}

fn frame(input: &mut Input<impl Read>, dump: &mut Dump, draft: &mut Draft) -> Step {
    let [
        mut module,
        mut version,
        mut class,
        mut method,
        mut file,
        mut line,
    ] = [const { String::new() }; 6];
    input.fields(|input, key| match key {
        b"moduleName" => input.text(&mut module),
        b"moduleVersion" => input.text(&mut version),
        b"className" => input.text(&mut class),
        b"methodName" => input.text(&mut method),
        b"fileName" => input.text(&mut file),
        b"lineNumber" => input.text(&mut line),
        _ => input.skip(),
    })?;
    // As `StackTraceElement` has it, a native method is on line -2.
    let place = match line.as_str() {
        "-2" => "Native Method".into(),
        _ if file.is_empty() => "Unknown Source".into(),
        "" | "-1" => file,
        _ => format!("{file}:{line}"),
    };
    let text = format!("{module}@{version}/{class}.{method}({place})");
    draft
        .stack
        .frames
        .push(dump.frames.intern(text.as_bytes(), lossy));
    Ok(())
}
