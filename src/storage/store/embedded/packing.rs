//! The part of Redis's `struct` library that the scripts use: big-endian `B`, `I4` and `d`.

use mlua::{Error, Lua, Result, Table, Variadic};

#[derive(Clone, Copy)]
enum Field {
    Byte,
    Word,
    Double,
}

fn fields(format: &[u8]) -> Result<Vec<Field>> {
    let unsupported = || Error::runtime("unsupported struct format");
    let mut rest = format.strip_prefix(b">").ok_or_else(unsupported)?;
    let mut fields = Vec::new();
    loop {
        let field;
        (field, rest) = match rest {
            [] => return Ok(fields),
            [b'B', rest @ ..] => (Field::Byte, rest),
            [b'I', b'4', rest @ ..] => (Field::Word, rest),
            [b'd', rest @ ..] => (Field::Double, rest),
            _ => return Err(unsupported()),
        };
        fields.push(field);
    }
}

fn pack(lua: &Lua, (format, numbers): (mlua::LuaString, Variadic<f64>)) -> Result<mlua::LuaString> {
    let fields = fields(&format.as_bytes())?;
    if fields.len() != numbers.len() {
        return Err(Error::runtime("struct.pack needs one number for each field"));
    }
    let mut packed = Vec::new();
    for (field, number) in fields.into_iter().zip(numbers) {
        match field {
            Field::Byte => packed.push(number as u8),
            Field::Word => packed.extend((number as u32).to_be_bytes()),
            Field::Double => packed.extend(number.to_be_bytes()),
        }
    }
    lua.create_string(packed)
}

/// Returns the numbers, and then the position after them.
fn unpack(
    _: &Lua,
    (format, packed, start): (mlua::LuaString, mlua::LuaString, Option<usize>),
) -> Result<Variadic<f64>> {
    fn take<const N: usize>(packed: &[u8], at: &mut usize) -> Result<[u8; N]> {
        let bytes = packed.get(*at..).and_then(<[u8]>::first_chunk);
        *at += N;
        bytes.copied().ok_or_else(|| Error::runtime("data string too short"))
    }
    let packed = packed.as_bytes();
    let mut at = start.unwrap_or(1).saturating_sub(1);
    let mut numbers = Variadic::new();
    for field in fields(&format.as_bytes())? {
        numbers.push(match field {
            Field::Byte => u8::from_be_bytes(take(&packed, &mut at)?).into(),
            Field::Word => u32::from_be_bytes(take(&packed, &mut at)?).into(),
            Field::Double => f64::from_be_bytes(take(&packed, &mut at)?),
        });
    }
    numbers.push((at + 1) as f64);
    Ok(numbers)
}

pub(super) fn library(lua: &Lua) -> Result<Table> {
    let library = lua.create_table()?;
    library.set("pack", lua.create_function(pack)?)?;
    library.set("unpack", lua.create_function(unpack)?)?;
    Ok(library)
}
