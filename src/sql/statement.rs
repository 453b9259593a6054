//! Statements: SET, CREATE TABLE, CREATE VIEW and INSERT.

use super::ast::*;
use super::cursor::{Parsed, Parser};
use super::lexer::Token;

const ONE_INSERT: &str = "a job has one INSERT; put each further one in a job of its own";
const NO_JOINS: &str = "silt takes each record of one table by itself, so it cannot join or unnest; do that when you query the files";

/// Lines must end in `\n` alone.
pub fn parse(text: &str) -> Parsed<Script> {
    let (mut parser, mut script) = (Parser::new(text)?, Script::default());
    loop {
        // A statement set around the one INSERT changes nothing.
        let filler = [";", "BEGIN STATEMENT SET", "EXECUTE STATEMENT SET BEGIN", "EXECUTE", "END"];
        while parser.eat_any(&filler).is_some() {}
        if *parser.peek(0) == Token::End {
            return Ok(script);
        }
        parser.statement(&mut script)?;
        if !parser.sees(";") && *parser.peek(0) != Token::End {
            return Err(parser.expected("`;` to end the statement"));
        }
    }
}

impl Parser {
    fn statement(&mut self, script: &mut Script) -> Parsed<()> {
        self.refuse(&[
            (
                &[
                    "CREATE FUNCTION",
                    "CREATE TEMPORARY FUNCTION",
                    "CREATE TEMPORARY SYSTEM FUNCTION",
                ],
                "silt cannot run user-defined functions; use those in docs/sql.md",
            ),
            (
                &["CREATE CATALOG", "CREATE DATABASE", "USE"],
                "silt has no catalogs; remove this and define both tables in the job",
            ),
            (&["INSERT OVERWRITE"], "silt never replaces a file; write INSERT INTO"),
            (&["SELECT"], "a query needs somewhere to go; put INSERT INTO and a table before it"),
        ])?;
        if self.eat("SET") {
            script.settings.push(self.setting()?);
        } else if self.eat_any(&["CREATE TABLE", "CREATE TEMPORARY TABLE"]).is_some() {
            script.tables.push(self.table()?);
        } else if self.eat_any(&["CREATE VIEW", "CREATE TEMPORARY VIEW"]).is_some() {
            self.eat("IF NOT EXISTS");
            script.views.push(self.view()?);
        } else if self.sees("INSERT INTO") {
            if script.insert.is_some() {
                return Err(self.at().fault(ONE_INSERT));
            }
            script.insert = Some(self.insert()?);
        } else if self.eat("DROP") {
            // Scripts drop what an earlier session left. Here nothing is ever left.
            self.eat("TEMPORARY");
            self.expect_any(&["TABLE IF EXISTS", "VIEW IF EXISTS"])?;
            self.table_name()?;
        } else if self.eat("ADD JAR") {
            self.text()?;
        } else {
            return Err(self.expected("SET, CREATE TABLE, CREATE VIEW or INSERT INTO"));
        }
        Ok(())
    }

    fn setting(&mut self) -> Parsed<Setting> {
        let key = self.text()?;
        self.expect("=")?;
        let value = self.text()?;
        Ok(Setting { key, value: value.text, value_at: value.at })
    }

    /// The catalog and database before a name are dropped.
    fn table_name(&mut self) -> Parsed<Name> {
        let mut name = self.name()?;
        while self.eat(".") {
            name = self.name()?;
        }
        Ok(name)
    }

    fn names(&mut self) -> Parsed<Vec<Name>> {
        self.expect("(")?;
        self.list_until(")", Self::name)
    }

    fn comment(&mut self) -> Parsed<()> {
        if self.eat("COMMENT") { self.text().map(drop) } else { Ok(()) }
    }

    fn table(&mut self) -> Parsed<Table> {
        self.eat("IF NOT EXISTS");
        let mut table = Table {
            name: self.table_name()?,
            columns: Vec::new(),
            watermark: None,
            primary_key: None,
            partitioned_by: Vec::new(),
            options: Vec::new(),
            like: None,
        };
        if self.eat("(") {
            self.list_until(")", |parser| parser.table_element(&mut table))?;
        }
        self.comment()?;
        if self.eat("PARTITIONED BY") {
            table.partitioned_by = self.names()?;
        }
        if self.eat("WITH (") {
            table.options = self.list_until(")", Self::setting)?;
        }
        if self.eat("LIKE") {
            table.like = Some(self.like()?);
        }
        self.refuse(&[
            (&["AS"], "silt has no CREATE TABLE AS; list the columns, then add an INSERT INTO"),
            (&["PARTITIONED BY"], "PARTITIONED BY goes before WITH"),
            (&["DISTRIBUTED"], "files have no buckets; remove DISTRIBUTED"),
        ])?;
        Ok(table)
    }

    fn table_element(&mut self, table: &mut Table) -> Parsed<()> {
        if self.eat("WATERMARK FOR") {
            let column = self.name()?;
            self.expect("AS")?;
            let at = column.at;
            return match table.watermark.replace(Watermark { column, expr: self.expression()? }) {
                Some(_) => Err(at.fault("a table has one WATERMARK; remove the other")),
                None => Ok(()),
            };
        }
        if self.eat("CONSTRAINT") {
            self.name()?;
        }
        if !self.sees("PRIMARY KEY") {
            table.columns.push(self.column()?);
        }
        let at = self.at();
        if self.eat("PRIMARY KEY") {
            table.primary_key = Some(at);
            if self.sees("(") {
                self.names()?;
            }
            self.eat("NOT ENFORCED");
        }
        self.comment()
    }

    fn column(&mut self) -> Parsed<Column> {
        let name = self.name()?;
        if self.eat("AS") {
            return Ok(Column { name, kind: ColumnKind::Computed(self.expression()?) });
        }
        let declared = self.data_type()?;
        if !self.eat("METADATA") {
            return Ok(Column { name, kind: ColumnKind::Physical(declared) });
        }
        let key = if self.eat("FROM") { self.text()? } else { name.clone() };
        Ok(Column {
            name,
            kind: ColumnKind::Metadata { declared, key, is_virtual: self.eat("VIRTUAL") },
        })
    }

    fn like(&mut self) -> Parsed<Like> {
        const FEATURES: [&str; 8] = [
            "ALL",
            "CONSTRAINTS",
            "DISTRIBUTION",
            "GENERATED",
            "METADATA",
            "OPTIONS",
            "PARTITIONS",
            "WATERMARKS",
        ];
        let mut like = Like { table: self.table_name()?, choices: Vec::new() };
        if self.eat("(") {
            while !self.eat(")") {
                let strategy = self.expect_any(&["INCLUDING", "EXCLUDING", "OVERWRITING"])?;
                like.choices.push((strategy, self.expect_any(&FEATURES)?));
            }
        }
        Ok(like)
    }

    fn view(&mut self) -> Parsed<View> {
        let name = self.table_name()?;
        let columns = if self.sees("(") { self.names()? } else { Vec::new() };
        self.comment()?;
        self.expect("AS")?;
        Ok(View { name, columns, query: self.query()? })
    }

    fn insert(&mut self) -> Parsed<Insert> {
        let at = self.at();
        self.expect("INSERT INTO")?;
        let (table, hints) = (self.table_name()?, self.hints()?);
        let mut fixed = Vec::new();
        if self.eat("PARTITION (") {
            fixed = self.list_until(")", |parser| {
                let name = parser.name()?;
                parser.expect("=")?;
                Ok((name, parser.expression()?))
            })?;
        }
        let has_columns = self.sees("(") && !self.sees("( SELECT") && !self.sees("( WITH");
        let columns = if has_columns { self.names()? } else { Vec::new() };
        Ok(Insert { at, table, hints, fixed, columns, query: self.query()? })
    }

    fn hints(&mut self) -> Parsed<Vec<Setting>> {
        if !self.eat("/*+") {
            return Ok(Vec::new());
        }
        self.expect("OPTIONS (")?;
        let options = self.list_until(")", Self::setting)?;
        self.expect("*/")?;
        Ok(options)
    }

    fn query(&mut self) -> Parsed<Query> {
        self.nested(|parser| {
            let with = if parser.eat("WITH") { parser.list(Self::view)? } else { Vec::new() };
            let mut query = if parser.eat("(") {
                let inner = parser.query()?;
                parser.expect(")")?;
                inner
            } else {
                parser.select()?
            };
            query.with.splice(..0, with);
            parser.refuse(&[
                (&["GROUP BY", "HAVING", "WINDOW", "MATCH_RECOGNIZE"], NO_AGGREGATES),
                (
                    &["ORDER BY", "LIMIT", "OFFSET", "FETCH"],
                    "a stream has no end, so silt cannot sort or limit it; remove this",
                ),
                (
                    &["UNION", "INTERSECT", "EXCEPT"],
                    "a job reads one table; for several topics write 'topic' = 'a;b'",
                ),
            ])?;
            Ok(query)
        })
    }

    fn select(&mut self) -> Parsed<Query> {
        let at = self.at();
        self.expect("SELECT")?;
        self.refuse(&[(&["DISTINCT"], NO_AGGREGATES)])?;
        self.eat("ALL");
        let items = self.list(Self::item)?;
        if !self.eat("FROM") {
            return Err(self.expected("`,` or `FROM`"));
        }
        self.refuse(&[(
            &["TABLE (", "TUMBLE (", "HOP (", "CUMULATE (", "SESSION ("],
            NO_AGGREGATES,
        )])?;
        let from = if self.eat("(") {
            let inner = self.query()?;
            self.expect(")")?;
            Input::Query(Box::new(inner))
        } else {
            Input::Named { name: self.table_name()?, hints: self.hints()? }
        };
        let alias = self.alias()?;
        let joins = [",", "JOIN", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "NATURAL", "FOR"];
        self.refuse(&[(&joins, NO_JOINS)])?;
        let filter = if self.eat("WHERE") { Some(self.expression()?) } else { None };
        Ok(Query { at, with: Vec::new(), items, from, alias, filter })
    }

    fn item(&mut self) -> Parsed<Item> {
        let at = self.at();
        if self.eat("*") {
            return Ok(Item::All { of: None, at });
        }
        let expr = self.expression()?;
        if self.eat(". *") {
            return Ok(Item::All { of: Some(expr), at });
        }
        Ok(Item::One { expr, alias: self.alias()? })
    }

    fn alias(&mut self) -> Parsed<Option<Name>> {
        let is_name = matches!(self.peek(0), Token::Word(_) | Token::Quoted(_));
        if self.eat("AS") || is_name && !self.sees_reserved() {
            self.name().map(Some)
        } else {
            Ok(None)
        }
    }
}
