//! Takes obvious secrets out of what an editor has seen. Doing so twice changes nothing more.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::value::RawValue;

use crate::RawJson;
use crate::base::json::{self, Object};

const MARK: &str = "[redacted]";
/// How the name of a field or a variable ends if its value is a secret.
const NAMES: &str = r"password|passwd|passphrase|secret|token|credentials?|authorization|(?:api|access|secret|private|account)[_-]?key";
const NAME_WORDS: &[&str] =
    &["passw", "passphrase", "secret", "token", "credential", "authorization", "key"];

struct Rule {
    /// A text must have one of them to match. A hook lives too briefly to compile what it does not need.
    words: &'static [&'static str],
    pattern: LazyLock<Option<Regex>>,
    /// Finds the secret in a match, if it has one.
    secret: for<'a> fn(&Captures<'a>) -> Option<regex::Match<'a>>,
}

macro_rules! rule {
    ($words:expr, $secret:expr, $pattern:literal) => {
        Rule {
            words: $words,
            pattern: LazyLock::new(|| Regex::new(&format!($pattern)).ok()),
            secret: $secret,
        }
    };
}

static RULES: [Rule; 6] = [
    rule!(
        &["private key"],
        |found| found.get(0),
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.*?)-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|(?:(?:\\[nrt]|[ \t\r\n→|:>-])+[0-9]*(?:\\t|[ \t→|:])*[A-Za-z0-9+/=]{{20,}})*)"
    ),
    rule!(
        &[
            "sk-",
            "k_live_",
            "k_test_",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "akia",
            "asia",
            "aiza",
            "npm_",
            "hf_",
            "tk_"
        ],
        |found| found.get(1),
        r"(?:^|[^A-Za-z0-9_-]|\\[nrt]|\[[0-9;]*m)(sk-(?:ant-|proj-)[A-Za-z0-9_-]{{16,}}|sk-[A-Za-z0-9_-]*[A-Za-z0-9]{{16}}[A-Za-z0-9_-]*|(?:[sr]k_(?:live|test)|gh[pousr]|npm|hf)_[A-Za-z0-9]{{16,}}|(?:github_pat_|glpat-|xox[abeprs]-|AIza)[A-Za-z0-9_-]{{16,}}|tk_[A-Za-z0-9_-]{{40,}}|A[KS]IA[A-Z0-9]{{16}})"
    ),
    rule!(
        &["eyj"],
        |found| found.get(0),
        r"eyJ[A-Za-z0-9_-]{{8,}}\.[A-Za-z0-9_-]{{8,}}\.[A-Za-z0-9_-]{{8,}}"
    ),
    rule!(
        &["://"],
        |found| found.get(1).filter(|secret| !is_reference(secret.as_str())),
        r#"://[^ \t\r\n/:@"']*:([^ \t\r\n/?"'\\]+)@"#
    ),
    rule!(
        &["bearer", "authorization"],
        |found| found.get(2).filter(|secret| found.get(1).is_some() || has_digit(secret.as_str())),
        r#"(?:((?i-u:authorization)\\?["']?[:=] *\\?["']?(?i-u:bearer|basic|token|bot|api-?key|digest) +)|Bearer +)([A-Za-z0-9._~+/=|-]{{8,}})"#
    ),
    rule!(
        NAME_WORDS,
        assigned,
        r#"(?:(?<name>[A-Za-z0-9_]*(?i-u:{NAMES}))(?:\\?["']\]?)?(?<sign>(?:: ?&?[A-Za-z]+)? = |[ \t]*(?::=|=>|=|:)[ \t]*)|--(?i-u:{NAMES}) +)(?:\\?"(?<double>[^"\\\r\n]{{4,200}})|'(?<single>[^'\r\n]{{4,200}})|(?<bare>[^ \t\r\n"'`\\,;$][^ \t\r\n"'`\\,;]{{5,}}))(?<next>,?)"#
    ),
];

static SECRET_NAME: Rule = rule!(NAME_WORDS, |_| None, r"(?i-u:{NAMES})$");

impl Rule {
    fn for_text(&self, lowered: &str) -> Option<&Regex> {
        self.words.iter().any(|word| lowered.contains(word)).then(|| self.pattern.as_ref())?
    }
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Whether it could be a variable's, which has few digits.
fn is_name(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    digits <= 1
        && text.len() <= 40
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_?".contains(&byte))
}

/// Whether a value only says where the secret is, or that it was there.
fn is_reference(value: &str) -> bool {
    let value = value
        .split_once(' ')
        .filter(|(scheme, _)| ["Bearer", "Basic", "Token"].contains(scheme))
        .map_or(value, |(_, rest)| rest);
    value.is_empty() || value.starts_with(['$', '{', '<', '%', '[', '&', '=', ':'])
}

/// Whether a value is a price, a count or an id. A password may be all digits, and so may a secret or a long key.
fn is_figure(name: &str, value: &str) -> bool {
    let number = value.trim_end_matches([')', ']', '}', '.']).replace('_', "");
    let could_be = number.len() > 15 || name.to_lowercase().contains("secret");
    let is_key = could_be && number.bytes().all(|byte| byte.is_ascii_digit());
    has_digit(&number) && number.parse::<f64>().is_ok() && !is_key && !is_password(name)
}

fn is_password(name: &str) -> bool {
    ["password", "passwd", "passphrase"].iter().any(|word| name.to_lowercase().contains(word))
}

/// The value that a secret's name is given, unless that is code or prose as in `token = next_token()`.
fn assigned<'a>(found: &Captures<'a>) -> Option<regex::Match<'a>> {
    let text = |group| found.name(group).map_or("", |part| part.as_str());
    let (name, sign, quoted) =
        (text("name"), text("sign"), found.name("double").or(found.name("single")));
    let secret = quoted.or(found.name("bare")).filter(|secret| !is_reference(secret.as_str()))?;
    let value = secret.as_str();
    let is_secret = if is_figure(&found[0][..secret.start() - found.get_match().start()], value) {
        false
    } else if quoted.is_some() {
        // As in `credentials: 'include'`, or a parser's complaint.
        let is_word = value.len() <= 12
            && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        !(is_word && ["token", "credentials"].contains(&name))
    } else if !name.contains(char::is_lowercase) && !sign.starts_with(' ') {
        // A flag, or a variable of the environment.
        (has_digit(value) || !name.is_empty())
            && !value.contains("env.")
            && !value.contains("environ")
    } else {
        let is_path = value.contains('.') && value.split('.').all(is_name);
        let is_code = is_path || value.contains(['(', ')', '<', '[']);
        !is_code
            && (has_digit(value)
                || (sign == "=" && text("next").is_empty() && !value.contains('_')))
    };
    is_secret.then_some(secret)
}

pub(crate) fn redact(text: &str) -> Cow<'_, str> {
    let (lowered, mut text) = (text.to_ascii_lowercase(), Cow::Borrowed(text));
    for rule in &RULES {
        let Some(pattern) = rule.for_text(&lowered) else { continue };
        let (mut kept, mut copied) = (String::new(), 0);
        for secret in pattern.captures_iter(&text).filter_map(|found| (rule.secret)(&found)) {
            kept.extend([&text[copied..secret.start()], MARK]);
            copied = secret.end();
        }
        if copied > 0 {
            text = Cow::Owned(kept + &text[copied..]);
        }
    }
    text
}

/// Whether a value that is no string holds a secret too. A `token` may be a count.
fn is_plain(name: &str, value: &RawValue) -> bool {
    value.get().starts_with("[\"")
        || (is_password(name) && value.get().starts_with(|c: char| c.is_ascii_digit()))
}

/// A patch has a private key as a list of lines. Signed thinking that holds a secret is left out.
fn redact_list(items: Vec<&RawValue>, most: usize) -> RawJson {
    let mut in_key = false;
    // Thinking whose text has changed no longer fits its signature.
    let is_spoilt = |block: Object<'_>| {
        block.has("signature")
            && block.string("thinking").is_some_and(|text| shortened(&text, most) != text)
    };
    let redacted =
        items.into_iter().filter(|item| !Object::of(item).is_some_and(is_spoilt)).map(|item| {
            let line = json::string(item).unwrap_or_default();
            let has = |edge: &str| line.contains(edge) && line.contains("PRIVATE KEY");
            let is_inside = in_key && !line.is_empty();
            in_key = (in_key || has("-----BEGIN ")) && !has("-----END ");
            if is_inside { RawJson::encode(MARK) } else { redact_json(item, most) }
        });
    RawJson::encode(&redacted.collect::<Vec<_>>())
}

/// Redacts every string in a value, and cuts it to about `most` bytes. Ids, signatures and encoded
/// bytes stay as they are, and so do numbers and the order of keys.
pub(crate) fn redact_json(value: &RawValue, most: usize) -> RawJson {
    if let Some(mut fields) = Object::of(value) {
        let is_encoded = fields
            .string("type")
            .is_some_and(|kind| kind == "base64" || kind == "redacted_thinking");
        for (name, value) in fields.clone().iter() {
            let is_opaque =
                ["signature", "encrypted_content", "id", "call_id", "tool_use_id"].contains(&name);
            let is_named = SECRET_NAME
                .for_text(&name.to_ascii_lowercase())
                .is_some_and(|pattern| pattern.is_match(name));
            match json::string(value) {
                Some(text) if is_named && !text.is_empty() && !is_figure(name, &text) => {
                    fields.set(name, MARK)
                }
                None if is_named && is_plain(name, value) => fields.set(name, MARK),
                Some(text) if (is_opaque || is_encoded) && text.len() <= most => {}
                _ => fields.set(name, &redact_json(value, most)),
            }
        }
        return fields.to_json();
    }
    match (json::array(value), json::string(value)) {
        (Some(items), _) => redact_list(items, most),
        (_, Some(text)) => RawJson::encode(&shortened(&text, most)),
        _ => RawJson::encode(value),
    }
}

/// Redacts a text, and keeps about `most` bytes of its start and its end.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    // More than a cut leaves, so that a text that has been cut is not cut again.
    const SLACK: usize = 64;
    let text = redact(text);
    if text.len() <= most.saturating_add(SLACK) {
        return text.into_owned();
    }
    let (end, start) =
        (text.floor_char_boundary(most / 4 * 3), text.ceil_char_boundary(text.len() - most / 4));
    format!("{}\n[{} bytes left out]\n{}", &text[..end], start - end, &text[start..])
}

#[cfg(test)]
mod tests {
    use super::{RULES, redact, redact_json, shortened};
    use crate::RawJson;

    #[test]
    fn secrets_go_and_what_is_around_them_stays() {
        assert!(RULES.iter().all(|rule| rule.pattern.is_some()));
        let random = "Zq7".repeat(14);
        for (before, secret, after) in [
            ("use ", format!("sk-ant-api03-{random}"), " now"),
            ("(", format!("sk-{random}"), ")"),
            ("", format!("ghp_{random}"), ""),
            ("line\\n", format!("xoxb-1-{random}"), "\\n"),
            ("id ", format!("AKIA{}", "A7".repeat(8)), "."),
            ("jwt ", format!("eyJ{random}.{random}.{random}"), ""),
            ("postgres://app:", "p@ss:w".into(), "@db/x"),
            ("redis://:", "hunter".into(), "@db"),
            ("-H 'Authorization: Bearer ", random.clone(), "'"),
            ("export DB_PASSWORD=", "swordfish".into(), "\nls"),
            ("AWS_SECRET_ACCESS_KEY = ", format!("a/{random}"), ""),
            (r#"{\"api_key\": \""#, "letters".into(), r#"\"}"#),
            ("Authorization: ", "abcd1234efgh5678".into(), ""),
            ("Authorization: Basic ", "YWRtaWXpYWRt".into(), ""),
            ("POSTGRES_PASSWORD: ", "mysecretpassword".into(), ""),
            ("SECRET_KEY = '", "insecure-a8(x7#k2m9v^q".into(), "'"),
            ("DB_PASSWORD=", "Xk3(9zPq7w".into(), ""),
            ("password=\"", "correct; horse battery".into(), "\")"),
            ("api_key: str = \"", "abcd1234efgh".into(), "\""),
            ("os.environ[\"API_KEY\"] = \"", "abcdefgh".into(), "\""),
            ("password := \"", "abcdefgh".into(), "\""),
            ("'password' => '", "abcdefgh".into(), "',"),
            ("\u{1b}[32m", format!("ghp_{random}"), "\u{1b}[0m"),
            ("Authorization: Bot ", format!("12|{random}"), ""),
            ("token: ", format!("ya29.{random}"), ""),
            ("?token=$T&api_key=", "Zq9abcdef".into(), ""),
            ("1\t", format!("-----BEGIN PRIVATE KEY-----\n2\t{random}\n  3→{random}"), "\nok"),
            ("password: ", "hunter2".into(), ""),
            ("client_secret=", "4815162342".into(), ""),
            ("DB_PASSWORD=", "123456".into(), ""),
            ("login --password ", "123456".into(), ""),
            ("API_KEY=", "1234567890".repeat(2), ""),
            ("run --token ", random.clone(), " x"),
            (
                "key:\n",
                format!("-----BEGIN RSA PRIVATE KEY-----\n{random}\n-----END RSA PRIVATE KEY-----"),
                "\nok",
            ),
        ] {
            let expected = format!("{before}[redacted]{after}");
            assert_eq!(redact(&format!("{before}{secret}{after}")), expected);
            assert_eq!(redact(&expected), expected);
        }
    }

    #[test]
    fn code_and_prose_stay() {
        for text in [
            "let token = next_token();",
            "password: String,",
            "OpenAI(api_key=api_key)",
            "f(token=self.token, password=given, a=1)",
            "credentials: 'include'",
            "secret = process.env.AUTH0_SECRET",
            "Unexpected token: \"return\"",
            "http://localhost:3000?email=x@example.com",
            "pass --token instead",
            "\"Authorization\": \"Bearer ${TOKEN}\"",
            "max_tokens=4000000",
            "\"cost_per_token\": 0.000002,\n\"eos_token\": 128009}",
            "f(pad_token=128_009) PRICE_PER_TOKEN=1.5e-07 bos_token: '100257'",
            "csrf_token = form.token2",
            "API_KEY=$API_KEY",
            "the task-runner-for-the-nightly-builds and sk-learn-compatible-estimators",
            "Bearer authentication, at http://localhost:7411/a@b",
            "if token == expected",
            "use secret::Keyring2;",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn signed_thinking_stays_whole_or_is_left_out() {
        let block =
            |words: &str| format!(r#"{{"type":"thinking","thinking":"{words}","signature":"s"}}"#);
        let blocks = [block("PASSWORD=abcdef"), block("Fine."), block(&"long ".repeat(99))];
        let json: RawJson = format!("[{}]", blocks.join(",")).parse().unwrap();
        assert_eq!(redact_json(json.raw(), 200).as_str(), format!("[{}]", blocks[1]));
    }

    #[test]
    fn json_keeps_its_shape() {
        let json: RawJson = r#"{"z":123456789012345678901,"env":{"GH_TOKEN":"x"},"a":["PASSWORD=abcdef"],"signature":"token=abcdef"}"#.parse().unwrap();
        assert_eq!(
            redact_json(json.raw(), 100).as_str(),
            r#"{"z":123456789012345678901,"env":{"GH_TOKEN":"[redacted]"},"a":["PASSWORD=[redacted]"],"signature":"token=abcdef"}"#
        );
        let patch = RawJson::encode(&[
            "+-----BEGIN PRIVATE KEY-----",
            "+MIIEv",
            "+-----END PRIVATE KEY-----",
            " rest",
        ]);
        assert_eq!(
            redact_json(patch.raw(), 100).as_str(),
            r#"["+[redacted]","[redacted]","[redacted]"," rest"]"#
        );
        let odd: RawJson = r#"{"password":1234,"api_key":["k"],"token":5}"#.parse().unwrap();
        assert_eq!(
            redact_json(odd.raw(), 100).as_str(),
            r#"{"password":"[redacted]","api_key":"[redacted]","token":5}"#
        );
        let cut = shortened(&"é".repeat(200), 41);
        assert_eq!((cut.len(), shortened(&cut, 41)), (62, cut.clone()));
    }
}
