//! The definition of a type, and the declaration of an object of one.

use super::{Parsed, Parser};
use crate::language::Problem;
use crate::language::lexer::Token;
use crate::language::syntax::{Declaration, Object, THIS, Type};

impl Parser<'_> {
    /// What follows `type`.
    pub(super) fn type_definition(&mut self) -> Parsed<Declaration> {
        let mut defined = Type {
            name: self.name("a name")?,
            parameter: None,
            fields: Vec::new(),
            methods: Vec::new(),
            has_monitor: false,
        };
        let first = self.position;
        if self.eat(Token::OpenParen) {
            let name = self.name("a parameter")?;
            let default = self.eat(Token::Assign).then(|| self.expression());
            defined.parameter = Some((name, default.transpose()?));
            (self.expect(Token::CloseParen, "`)`"))
                .map_err(|problem| problem.help("a type takes one number at most"))?;
        }
        let open = self.expect(Token::OpenBrace, "`{`")?;
        while !self.eat(Token::CloseBrace) {
            let start = self.span();
            let refused = || Problem::new(start, "a type holds only objects and methods");
            match self.written() {
                _ if self.peek() == Token::End => {
                    return Err(Problem::new(open, "this `{` is never closed"));
                }
                ";" => _ = self.advance(),
                "type" => return Err(refused()),
                "private" | "synchronized" | "fn" => {
                    let (is_private, keyword) = (self.eat_word("private"), self.span());
                    let synchronized = self.eat_word("synchronized").then_some(keyword);
                    if !self.eat_word("fn") {
                        return Err(self.unexpected("`fn`"));
                    }
                    let mut method = self.function(synchronized, true)?;
                    method.is_private = is_private;
                    defined.methods.push(method);
                }
                _ => match self.declaration()? {
                    Declaration::Object(_, Object::Thread { .. }) => return Err(refused()),
                    Declaration::Object(place, object) => defined.fields.push((place, object)),
                    _ => return Err(refused()),
                },
            }
        }
        let mut words = self.tokens[first..self.position].iter();
        defined.has_monitor = words.any(|it| it.1.of(self.text) == THIS)
            || defined.methods.iter().any(|it| it.synchronized.is_some());
        Ok(Declaration::Type(defined))
    }

    /// What follows the name of the type.
    pub(super) fn instance(&mut self, type_name: &str) -> Parsed<Declaration> {
        let place = self.declared_place()?;
        let argument = self.eat(Token::Assign).then(|| self.expression());
        let object = Object::Instance(type_name.to_owned(), argument.transpose()?);
        Ok(Declaration::Object(place, object))
    }
}
