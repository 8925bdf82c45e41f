//! What stands at the top level of a scenario.

use super::statement::LOCAL_TYPES;
use super::{Parsed, Parser};
use crate::language::Problem;
use crate::language::lexer::Token;
use crate::language::source::Span;
use crate::language::syntax::{Declaration, Expr, Function, Object, Place};
use crate::program::BinaryOp;
use crate::report::{Profile, Verdict};

/// The words that start a declaration.
pub(super) const KEYWORDS: [&str; 21] = [
    "carriers",
    "class",
    "condition",
    "const",
    "daemon",
    "expect",
    "fair",
    "fn",
    "int",
    "latch",
    "lock",
    "max_pool",
    "monitor",
    "platform",
    "poller_mode",
    "queue",
    "rwlock",
    "semaphore",
    "synchronized",
    "unstarted",
    "virtual",
];

impl Parser<'_> {
    pub(super) fn declaration(&mut self) -> Parsed<Declaration> {
        let keyword = self.written();
        if !KEYWORDS.contains(&keyword) {
            let is_statement = matches!(self.ahead(1).0, Token::Dot | Token::OpenParen);
            let inside = "statements go inside a thread, as in `virtual t { ... }`";
            return Err((self.unexpected("a declaration"))
                .or_help(is_statement.then_some(inside))
                .suggest(keyword, KEYWORDS));
        }
        if let "virtual" | "platform" | "daemon" | "unstarted" = keyword {
            return self.thread();
        }
        let start = self.advance();
        Ok(match keyword {
            "carriers" => Declaration::Carriers(start, self.setting(keyword)?),
            "max_pool" => Declaration::MaxPool(start, self.setting(keyword)?),
            "poller_mode" => Declaration::PollerMode(start, self.setting(keyword)?),
            "expect" => self.expectation(start)?,
            "const" => Declaration::Const(self.name("a name")?, self.value("const N = 4")?),
            "class" => Declaration::Class(self.name("a name")?, self.block()?),
            "fn" => self.function(None)?,
            "synchronized" if self.eat_word("fn") => self.function(Some(start))?,
            "synchronized" => {
                let help = "put `synchronized (m) { ... }` inside the body of a `fn` or a thread";
                return Err(self.unexpected("`fn` after `synchronized`").help(help));
            }
            "fair" if matches!(self.written(), "lock" | "semaphore") => {
                let keyword = self.advance().of(self.text);
                self.object(keyword, true)?
            }
            "fair" => return Err(self.unexpected("`lock` or `semaphore` after `fair`")),
            _ => self.object(keyword, false)?,
        })
    }

    fn setting(&mut self, keyword: &str) -> Parsed<Expr> {
        if self.peek() == Token::Assign {
            let help = format!("leave out the `=`, as in `{keyword} 2`");
            return Err(self.unexpected("a number").help(help));
        }
        self.expression()
    }

    fn value(&mut self, example: &str) -> Parsed<Expr> {
        (self.expect(Token::Assign, "`=` and a value"))
            .map_err(|problem| problem.help(format!("write it as in `{example}`")))?;
        self.expression()
    }

    fn object(&mut self, keyword: &str, fair: bool) -> Parsed<Declaration> {
        let place = self.declared_place()?;
        let object = match keyword {
            "int" => Object::Int(self.value("int x = 0")?),
            "monitor" => Object::Monitor,
            "lock" => Object::Lock { fair },
            "rwlock" => Object::RwLock,
            "latch" => Object::Latch(self.value("latch l = 1")?),
            "queue" => Object::Queue(self.value("queue q = 1")?),
            "semaphore" => Object::Semaphore {
                fair,
                permits: self.value("semaphore s = 1")?,
            },
            _ if self.eat_word("on") => Object::Condition(self.place("the name of a lock")?),
            _ => return Err(self.unexpected("`on` and the condition's lock")),
        };
        match self.peek() {
            Token::Comma => Err((self.unexpected("the next declaration"))
                .help(format!("declare each by itself, with its own `{keyword}`"))),
            Token::Assign => Err((self.unexpected("the next declaration"))
                .help("the declaration makes the object, so leave out the `=` and what follows")),
            _ => Ok(Declaration::Object(place, object)),
        }
    }

    fn declared_place(&mut self) -> Parsed<Place> {
        if self.peek() == Token::OpenBracket {
            let help = "the size of an array follows its name, as in `monitor m[2]`";
            return Err(self.unexpected("a name").help(help));
        }
        self.place("a name")
    }

    fn thread(&mut self) -> Parsed<Declaration> {
        let (mut daemon, mut unstarted) = (false, false);
        let is_virtual = loop {
            if !daemon && self.eat_word("daemon") {
                daemon = true;
            } else if !unstarted && self.eat_word("unstarted") {
                unstarted = true;
            } else if self.eat_word("virtual") {
                break true;
            } else if self.eat_word("platform") {
                break false;
            } else {
                let problem = self.unexpected("`virtual` or `platform`");
                return Err(problem.suggest(self.written(), ["virtual", "platform"]));
            }
        };
        let place = self.declared_place()?;
        let thread = Object::Thread {
            is_virtual,
            daemon,
            unstarted,
            body: self.block()?,
        };
        Ok(Declaration::Object(place, thread))
    }

    fn function(&mut self, synchronized: Option<Span>) -> Parsed<Declaration> {
        let name = self.name("a name")?;
        self.expect(Token::OpenParen, "`(`")?;
        let mut parameters = Vec::new();
        while !self.eat(Token::CloseParen) {
            if !parameters.is_empty() {
                self.expect(Token::Comma, "`)`")?;
            }
            if LOCAL_TYPES.contains(&self.written()) && self.ahead(1).0 == Token::Word {
                self.advance();
            }
            parameters.push(self.name("a parameter")?);
        }
        Ok(Declaration::Function(Function {
            name,
            parameters,
            synchronized,
            body: self.block()?,
        }))
    }

    fn expectation(&mut self, start: Span) -> Parsed<Declaration> {
        let span = self.expect(Token::Word, "a profile")?;
        let name = span.of(self.text);
        let profile = name.parse::<Profile>().map_err(|error| {
            let newer = Profile::refusal_of_newer(name);
            Problem::new(span, newer.unwrap_or_else(|| error.to_string()))
        })?;
        let first = self.expect(Token::Word, "a verdict")?;
        while self.eat(Token::Operator(BinaryOp::Subtract)) {
            self.expect(Token::Word, "the rest of a verdict")?;
        }
        let span = self.since(first);
        let verdict = span.of(self.text).parse::<Verdict>();
        let verdict = verdict.map_err(|error| Problem::new(span, error.to_string()))?;
        if self.peek() == Token::Operator(BinaryOp::Divide) {
            let help = "`expect` takes a verdict, without its cause";
            return Err(self.unexpected("the next declaration").help(help));
        }
        Ok(Declaration::Expect(self.since(start), profile, verdict))
    }
}
