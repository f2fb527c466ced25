//! The sorted-set commands that the scripts use. Scores are whole numbers.

use super::commands::{Outcome, Target, bytes, integer};
use super::database::Kind;
use crate::storage::store::{Fault, Reply};

impl Target<'_> {
    pub fn run_sorted(&self, command: &str, args: &[&[u8]]) -> Outcome {
        match (command, args) {
            ("ZADD", [_, _, ..]) if args.len().is_multiple_of(2) => self.add(args),
            ("ZREM", [_, ..]) => {
                let sql = "DELETE FROM members WHERE key = ? AND member = ?";
                self.remove_each(Kind::Sorted, sql, args)
            }
            ("ZSCORE", [member]) => {
                let sql = "SELECT score FROM members WHERE key = ? AND member = ?";
                let score = self.database.value::<i64>(sql, (self.id()?, member))?;
                Ok(score.map_or(Reply::Nil, |score| bytes(score.to_string().into())))
            }
            ("ZCOUNT", [min, max]) => {
                let sql = "SELECT count(*) FROM members WHERE key = ? AND score BETWEEN ? AND ?";
                let range = (self.id()?, score(min)?, score(max)?);
                Ok(Reply::Int(self.database.value(sql, range)?.unwrap_or(0)))
            }
            ("ZLEXCOUNT", [min, max]) => {
                let ((or_min, min), (or_max, max)) = (bound(min)?, bound(max)?);
                let sql = format!(
                    "SELECT count(*) FROM members \
                     WHERE key = ? AND member >{or_min} ? AND member <{or_max} ?"
                );
                Ok(Reply::Int(self.database.value(&sql, (self.id()?, min, max))?.unwrap_or(0)))
            }
            ("ZREMRANGEBYSCORE", [min, max]) => {
                let (min, max) = (score(min)?, score(max)?);
                self.change(self.of(Kind::Sorted)?, |key| {
                    let sql = "DELETE FROM members WHERE key = ? AND score BETWEEN ? AND ?";
                    let removed = self.database.execute(sql, (key.id, min, max))?;
                    self.database.remove_if_empty(key).map(|()| removed)
                })
            }
            ("ZRANGE", [from, to, by, rest @ .., b"LIMIT", b"0", count]) => {
                let (min, max, order) = match rest {
                    [] => (from, to, "ASC"),
                    [b"REV"] => (to, from, "DESC"),
                    _ => return Err(unsupported(command)),
                };
                match *by {
                    b"BYSCORE" => self.by_score(score(min)?, score(max)?, order, integer(count)?),
                    b"BYLEX" => self.by_member(min, max, order, integer(count)?),
                    _ => Err(unsupported(command)),
                }
            }
            _ => Err(unsupported(command)),
        }
    }

    /// The key's row id; as NULL, a missing key matches no rows.
    fn id(&self) -> Result<Option<i64>, Fault> {
        Ok(self.of(Kind::Sorted)?.map(|key| key.id))
    }

    fn add(&self, pairs: &[&[u8]]) -> Outcome {
        let key = self.made(Kind::Sorted)?;
        let mut added = 0;
        for pair in pairs.chunks_exact(2) {
            let row = (key.id, pair[1], integer(pair[0])?);
            if self.database.execute("INSERT OR IGNORE INTO members VALUES (?, ?, ?)", row)? == 1 {
                added += 1;
            } else {
                let sql = "UPDATE members SET score = ?3 WHERE key = ?1 AND member = ?2";
                self.database.execute(sql, row)?;
            }
        }
        Ok(Reply::Int(added))
    }

    fn by_score(&self, min: i64, max: i64, order: &str, count: i64) -> Outcome {
        let sql = format!(
            "SELECT member FROM members WHERE key = ? AND score BETWEEN ? AND ? \
             ORDER BY score {order}, member {order} LIMIT ?"
        );
        self.members(&sql, (self.id()?, min, max, count))
    }

    fn by_member(&self, min: &[u8], max: &[u8], order: &str, count: i64) -> Outcome {
        let ((or_min, min), (or_max, max)) = (bound(min)?, bound(max)?);
        let sql = format!(
            "SELECT member FROM members WHERE key = ? AND member >{or_min} ? AND member <{or_max} ? \
             ORDER BY member {order} LIMIT ?"
        );
        self.members(&sql, (self.id()?, min, max, count))
    }

    fn members(&self, sql: &str, params: impl rusqlite::Params) -> Outcome {
        self.database.rows(sql, params, |row| row.get(0).map(bytes)).map(Reply::List)
    }
}

fn score(text: &[u8]) -> Result<i64, Fault> {
    match text {
        b"-inf" => Ok(i64::MIN),
        b"+inf" => Ok(i64::MAX),
        digits => integer(digits),
    }
}

/// A lexical bound: `=` if it includes its member, and the member.
fn bound(text: &[u8]) -> Result<(&'static str, &[u8]), Fault> {
    match text {
        [b'[', member @ ..] => Ok(("=", member)),
        [b'(', member @ ..] => Ok(("", member)),
        _ => Err(unsupported("ZRANGE")),
    }
}

fn unsupported(command: &str) -> Fault {
    Fault::Broken(format!("the embedded store does not support this form of {command}"))
}
