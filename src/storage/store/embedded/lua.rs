//! Runs a script as Redis would, but refuses what Redis only frowns on: an undeclared key, keys
//! of two partitions, and a refusal after a write.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use mlua::{Function, Lua, LuaOptions, StdLib, Value, Variadic};

use super::commands::{self, Outcome, Target};
use super::database::Database;
use super::packing;
use crate::storage::store::{Call, Effect, Fault, Reply};

/// As in Redis, a script may neither make a global nor read one that is not there.
const NO_GLOBALS: &str = "setmetatable(_G, {
  __index = function(_, name) error('no global named ' .. name, 2) end,
  __newindex = function(_, name) error('a script made the global ' .. name, 2) end,
})";

pub(super) struct Interpreter {
    lua: Lua,
    compiled: HashMap<&'static str, Function>,
}

impl Interpreter {
    pub fn new() -> mlua::Result<Self> {
        let lua = Lua::new_with(StdLib::STRING | StdLib::TABLE | StdLib::MATH, LuaOptions::new())?;
        lua.globals().set("struct", packing::library(&lua)?)?;
        lua.load(NO_GLOBALS).exec()?;
        Ok(Self { lua, compiled: HashMap::new() })
    }

    pub fn run(&mut self, database: &Database, call: &Call, now: i64) -> Outcome {
        let tag = |key: &'_ String| key.split_once('}').map(|(start, _)| start.to_owned());
        if call.keys.iter().any(|key| tag(key) != tag(&call.keys[0])) {
            return Err(Fault::Broken("CROSSSLOT".into()));
        }
        let run = Run { database, call, now, wrote: Cell::new(false), fault: RefCell::new(None) };
        let reply = self.evaluate(&run).map_err(|error| {
            let broken = || Fault::Broken(format!("{}: {error}", call.script.name));
            run.fault.take().unwrap_or_else(broken)
        })?;
        // A script may catch an error about its data, but not a failure of the database.
        if let Some(fault) = run.fault.take().filter(|fault| !matches!(fault, Fault::Broken(_))) {
            return Err(fault);
        }
        if run.wrote.get() && !reply.is_ok() {
            return Err(Fault::Broken(format!("{} refused after a write", call.script.name)));
        }
        Ok(reply)
    }

    fn evaluate(&mut self, run: &Run<'_>) -> mlua::Result<Reply> {
        let (lua, script) = (&self.lua, run.call.script);
        let function = match self.compiled.get(script.sha.as_str()) {
            Some(function) => function.clone(),
            None => {
                let source = format!("local redis, KEYS, ARGV = ...\n{}", script.body());
                let function = lua.load(source).set_name(script.name).into_function()?;
                self.compiled.insert(&script.sha, function.clone());
                function
            }
        };
        let keys = lua.create_sequence_from(run.call.keys.iter().map(String::as_str))?;
        let args = lua.create_table_with_capacity(run.call.args.len(), 0)?;
        for arg in &run.call.args {
            args.raw_push(lua.create_string(arg)?)?;
        }
        lua.scope(|scope| {
            let call = scope.create_function(|lua, words: Variadic<mlua::LuaString>| {
                let reply = run
                    .command(&words)
                    .map_err(|fault| mlua::Error::runtime(run.fault.borrow_mut().insert(fault)))?;
                to_lua(lua, reply)
            })?;
            let redis = lua.create_table_from([("call", call)])?;
            from_lua(function.call((redis, keys, args))?)
        })
    }
}

/// One script while it runs.
struct Run<'a> {
    database: &'a Database,
    call: &'a Call,
    now: i64,
    wrote: Cell<bool>,
    /// Why a command failed, kept aside because Lua passes on only a message.
    fault: RefCell<Option<Fault>>,
}

impl Run<'_> {
    fn command(&self, words: &[mlua::LuaString]) -> Outcome {
        let words: Vec<_> = words.iter().map(mlua::LuaString::as_bytes).collect();
        let words: Vec<&[u8]> = words.iter().map(|word| &word[..]).collect();
        let refuse = |why: &str| Err(Fault::Broken(format!("{} {why}", self.call.script.name)));
        let [command, name, args @ ..] = &words[..] else {
            return refuse("sent a command with no key");
        };
        let command = str::from_utf8(command).unwrap_or_default();
        if command == "SCAN" {
            return commands::scan(self.database, args);
        }
        if !self.call.keys.iter().any(|key| key.as_bytes() == *name) {
            return refuse("used a key that it did not declare");
        }
        if commands::writes(command) {
            if self.call.script.effect == Effect::Reads {
                return refuse("wrote, but is declared to read");
            }
            self.wrote.set(true);
        }
        let target = Target { database: self.database, name, now: self.now };
        target.run(command, args)
    }
}

fn to_lua(lua: &Lua, reply: Reply) -> mlua::Result<Value> {
    Ok(match reply {
        Reply::Nil => Value::Boolean(false),
        Reply::Int(number) => Value::Number(number as f64),
        Reply::Bytes(bytes) => Value::String(lua.create_string(bytes)?),
        Reply::List(values) => {
            let table = lua.create_table_with_capacity(values.len(), 0)?;
            for value in values {
                table.raw_push(to_lua(lua, value)?)?;
            }
            Value::Table(table)
        }
    })
}

fn from_lua(value: Value) -> mlua::Result<Reply> {
    Ok(match value {
        Value::Nil | Value::Boolean(false) => Reply::Nil,
        Value::Boolean(true) => Reply::Int(1),
        Value::Integer(number) => Reply::Int(number),
        Value::Number(number) => Reply::Int(number as i64),
        Value::String(text) => commands::bytes(text.as_bytes().to_vec()),
        Value::Table(table) => {
            let values = table.sequence_values().map(|value| from_lua(value?));
            Reply::List(values.collect::<mlua::Result<_>>()?)
        }
        other => return Err(mlua::Error::runtime(format!("returned a {}", other.type_name()))),
    })
}
