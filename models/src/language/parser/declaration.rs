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
pub(super) const KEYWORDS: [&str; 23] = [
    "carriers",
    "class",
    "condition",
    "const",
    "daemon",
    "expect",
    "fair",
    "fn",
    "future",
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
    "type",
    "unstarted",
    "virtual",
];

impl Parser<'_> {
    pub(super) fn declaration(&mut self) -> Parsed<Declaration> {
        let keyword = self.written();
        if !KEYWORDS.contains(&keyword) {
            if self.types.contains(keyword) {
                self.advance();
                return self.instance(keyword);
            }
            let is_statement = matches!(self.ahead(1).0, Token::Dot | Token::OpenParen);
            let inside = "statements go inside a thread, as in `virtual t { ... }`";
            return Err((self.unexpected("a declaration"))
                .or_help(is_statement.then_some(inside))
                .suggest(
                    keyword,
                    KEYWORDS.into_iter().chain(self.types.iter().copied()),
                ));
        }
        // A thread may be called `executor`.
        if (keyword, self.ahead(1).1.of(self.text)) == ("virtual", "executor")
            && self.ahead(2).0 == Token::Word
        {
            self.position += 2;
            return self.instance("virtual_executor");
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
            "type" => self.type_definition()?,
            "fn" => Declaration::Function(self.function(None, false)?),
            "synchronized" if self.eat_word("fn") => {
                Declaration::Function(self.function(Some(start), false)?)
            }
            "synchronized" => {
                let help = "put `synchronized (m) { ... }` inside the body of a `fn` or a thread";
                return Err(self.unexpected("`fn` after `synchronized`").help(help));
            }
            "fair" if matches!(self.written(), "lock" | "rwlock" | "semaphore") => {
                let keyword = self.advance().of(self.text);
                self.object(keyword, true)?
            }
            "fair" => return Err(self.unexpected("`lock`, `rwlock` or `semaphore` after `fair`")),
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
            "rwlock" => Object::RwLock { fair },
            "future" => Object::Future,
            "latch" => Object::Latch(self.value("latch l = 1")?),
            "queue" if matches!(self.peek(), Token::Number | Token::OpenParen) => {
                Object::Queue(Some(self.value("queue q = 1")?))
            }
            "queue" => Object::Queue(
                self.eat(Token::Assign)
                    .then(|| self.expression())
                    .transpose()?,
            ),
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

    pub(super) fn declared_place(&mut self) -> Parsed<Place> {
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

    /// What follows `fn`. The last parameter of a method `in_type` may be a block, as in `task()`.
    pub(super) fn function(
        &mut self,
        synchronized: Option<Span>,
        in_type: bool,
    ) -> Parsed<Function> {
        let name = self.name("a name")?;
        self.expect(Token::OpenParen, "`(`")?;
        let (mut parameters, mut block) = (Vec::new(), None);
        while !self.eat(Token::CloseParen) {
            if !parameters.is_empty() {
                self.expect(Token::Comma, "`)`")?;
            }
            if LOCAL_TYPES.contains(&self.written()) && self.ahead(1).0 == Token::Word {
                self.advance();
            }
            parameters.push(self.name("a parameter")?);
            if !in_type && self.peek() == Token::OpenParen {
                let help = "only a method of a `type` takes a block";
                return Err(self.unexpected("`)`").help(help));
            }
            if self.eat(Token::OpenParen) {
                block = parameters.pop();
                self.expect(Token::CloseParen, "`)`")?;
                self.expect(Token::CloseParen, "`)`")?;
                break;
            }
        }
        Ok(Function {
            name,
            parameters,
            block,
            is_private: false,
            synchronized,
            body: self.block()?,
        })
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
