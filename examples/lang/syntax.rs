//! The syntax of the language, and its parser.

/// A line and a column, from 1.
pub type Position = (u32, u32);

pub enum Item<'s> {
    /// `data List = Nil | Cons(Int, List)`
    Data(Word<'s>, Vec<(Word<'s>, Vec<TypeName<'s>>)>),
    /// `fn name(x: Int): Int = body`
    Function(Word<'s>, Lambda<'s>),
}

#[derive(Clone, Copy)]
pub struct Word<'s> {
    pub text: &'s str,
    pub at: Position,
}

pub enum TypeName<'s> {
    Named(Word<'s>),
    /// `(Int, Int) -> Int`
    Function(Vec<TypeName<'s>>, Box<TypeName<'s>>),
}

pub struct Lambda<'s> {
    pub params: Vec<(Word<'s>, TypeName<'s>)>,
    pub result: TypeName<'s>,
    pub body: Expr<'s>,
    /// Every word of the body, which tells what it may capture.
    pub words: Vec<&'s str>,
}

/// An expression, with the word that stands for it in errors: its name, number or operator.
pub struct Expr<'s>(pub Word<'s>, pub Box<Form<'s>>);

pub enum Form<'s> {
    Atom,
    Call(Expr<'s>, Vec<Expr<'s>>),
    Binary(Expr<'s>, Expr<'s>),
    Let(Word<'s>, Expr<'s>, Expr<'s>),
    If(Expr<'s>, Expr<'s>, Expr<'s>),
    Match(Expr<'s>, Vec<(Pattern<'s>, Expr<'s>)>),
    Lambda(Lambda<'s>),
}

/// A constructor with patterns for its fields, or a name to bind.
pub struct Pattern<'s>(pub Word<'s>, pub Vec<Pattern<'s>>);

pub type Result<T> = std::result::Result<T, (Position, String)>;

/// The binary operators, loosest first.
const LEVELS: [&str; 5] = ["||", "&&", "== != < <= > >=", "+ -", "* / %"];
const DIGRAPHS: [&str; 8] = ["->", "=>", "==", "!=", "<=", ">=", "&&", "||"];

pub fn parse(source: &str) -> Result<Vec<Item<'_>>> {
    let (mut parser, mut items) = (Parser { words: words(source), next: 0 }, Vec::new());
    while !parser.peek().text.is_empty() {
        items.push(parser.item()?);
    }
    Ok(items)
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The words of `source`, and an empty one at its end.
fn words(source: &str) -> Vec<Word<'_>> {
    let (mut words, mut end) = (Vec::new(), (1, 1));
    for (line, number) in source.trim_start_matches('\u{feff}').lines().zip(1..) {
        let mut rest = line.trim_start();
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let length = match rest.find(|c| !is_name(c)).unwrap_or(rest.len()) {
                0 if DIGRAPHS.iter().any(|digraph| rest.starts_with(digraph)) => 2,
                0 => first.len_utf8(),
                length => length,
            };
            let column = (line.len() - rest.len()) as u32 + 1;
            words.push(Word { text: &rest[..length], at: (number, column) });
            (rest, end) = (rest[length..].trim_start(), (number, column + length as u32));
        }
    }
    words.push(Word { text: "", at: end });
    words
}

struct Parser<'s> {
    words: Vec<Word<'s>>,
    next: usize,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> Word<'s> {
        self.words[self.next]
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        Err((self.peek().at, format!("expected {what}")))
    }

    fn expect(&mut self, text: &str) -> Result<&mut Self> {
        if self.eat(text) { Ok(self) } else { self.expected(&format!("`{text}`")) }
    }

    fn name(&mut self) -> Result<Word<'s>> {
        let word = self.peek();
        if word.text.starts_with(is_name) && self.eat(word.text) {
            Ok(word)
        } else {
            self.expected("a name")
        }
    }

    /// A list with commas between `open` and `close`, or nothing at all.
    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        one: fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (is_there, mut all) = (self.eat(open), Vec::new());
        while is_there && !self.eat(close) {
            all.push(one(self)?);
            if self.peek().text != close {
                self.expect(",")?;
            }
        }
        Ok(all)
    }

    fn item(&mut self) -> Result<Item<'s>> {
        if self.eat("fn") {
            return Ok(Item::Function(self.name()?, self.lambda()?));
        }
        let (name, mut cases) = (self.expect("data")?.name()?, Vec::new());
        while self.eat(if cases.is_empty() { "=" } else { "|" }) {
            cases.push((self.name()?, self.list(["(", ")"], Self::type_name)?));
        }
        Ok(Item::Data(name, cases))
    }

    fn type_name(&mut self) -> Result<TypeName<'s>> {
        if self.peek().text != "(" {
            return self.name().map(TypeName::Named);
        }
        let params = self.list(["(", ")"], Self::type_name)?;
        Ok(TypeName::Function(params, Box::new(self.expect("->")?.type_name()?)))
    }

    fn lambda(&mut self) -> Result<Lambda<'s>> {
        let params = self.list(["(", ")"], |it| Ok((it.name()?, it.expect(":")?.type_name()?)))?;
        let (result, start) = (self.expect(":")?.type_name()?, self.next);
        let body = self.expect("=")?.expr()?;
        let words = self.words[start..self.next].iter().map(|word| word.text).collect();
        Ok(Lambda { params, result, body, words })
    }

    fn pattern(&mut self) -> Result<Pattern<'s>> {
        Ok(Pattern(self.name()?, self.list(["(", ")"], Self::pattern)?))
    }

    fn expr(&mut self) -> Result<Expr<'s>> {
        let word = self.peek();
        let form = if self.eat("let") {
            Form::Let(self.name()?, self.expect("=")?.expr()?, self.expect("in")?.expr()?)
        } else if self.eat("if") {
            Form::If(self.expr()?, self.expect("then")?.expr()?, self.expect("else")?.expr()?)
        } else if self.eat("match") {
            let arm = |it: &mut Self| Ok((it.pattern()?, it.expect("=>")?.expr()?));
            Form::Match(self.expr()?, self.list(["{", "}"], arm)?)
        } else if self.eat("fn") {
            Form::Lambda(self.lambda()?)
        } else {
            return self.binary(0);
        };
        Ok(Expr(word, Box::new(form)))
    }

    fn binary(&mut self, level: usize) -> Result<Expr<'s>> {
        let Some(operators) = LEVELS.get(level) else { return self.calls() };
        let mut left = self.binary(level + 1)?;
        while let (word, true) = (self.peek(), operators.split(' ').any(|it| self.eat(it))) {
            left = Expr(word, Box::new(Form::Binary(left, self.binary(level + 1)?)));
        }
        Ok(left)
    }

    fn calls(&mut self) -> Result<Expr<'s>> {
        let mut expr = match self.eat("(") {
            true => (self.expr()?, self.expect(")")?).0,
            false => Expr(self.name()?, Box::new(Form::Atom)),
        };
        while self.peek().text == "(" {
            expr = Expr(expr.0, Box::new(Form::Call(expr, self.list(["(", ")"], Self::expr)?)));
        }
        Ok(expr)
    }
}
