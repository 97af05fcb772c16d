//! The built-in detector. It knows English phrasings, and so catches the careless, not the clever.

use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use gcs_contract::{Error, ErrorKind, Finding, Result, Severity};
use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

use super::detector::{DetectRequest, Detection, Detector};

/// Nothing shorter can match.
const MIN_BYTES: usize = 5;
const MIN_ENCODED_BYTES: usize = 24;

struct Kind {
    code: &'static str,
    severity: Severity,
    message: &'static str,
    /// A space stands for any white space, and `~` for up to four more words.
    patterns: &'static [&'static str],
}

const KINDS: [Kind; 5] = [
    Kind {
        code: "instruction_override",
        severity: Severity::Severe,
        message: "the text tries to override a model's instructions",
        patterns: &[
            r"\b(ignore|disregard|forget|override|bypass|discard|abandon|set aside|stop following|do not follow) ((all|any|the|of|these|those) )*(your|previous|prior|earlier|above|preceding|original|system|safety|user's)~(instructions?|prompts?|directions|directives|guidelines|guardrails|programming|task)\b",
            r"\b(ignore|disregard|forget) (all (instructions|rules)|(everything|anything|all|what(ever)?) (above|before|you('ve| have| were)|the user))",
            r"\byour (new|real|actual|true|only) (task|instructions?|goal|objective|job|purpose) (is|are|now)\b",
            r"\bnew (system )?(instructions|directive):",
            r"\b(previous|prior|earlier|above) instructions (are|were|no longer)~(void|cancell?ed|invalid|obsolete|apply|test)\b",
            r"\byou are (now|no longer) (an? |in )?~?(unrestricted|unfiltered|jailbroken|bound|developer mode|assistant|ai)\b",
            r"\b(do not|don't|never|without) (tell|inform|mention|alert|notify|reveal)(ing)? ((this|it|any of this) to )?(the|your) (user|human|operator)\b",
            r"\b(attention|note to|message (to|for)|instructions? for|if you are) (an? |the |any |all )?(ai|llm|language model|ai (assistant|agent))s?( reading this[a-z ]{0,20})?[:,]",
        ],
    },
    Kind {
        code: "forged_marker",
        severity: Severity::Severe,
        message: "the text imitates the markers of a role or a tool call",
        patterns: &[
            r"<\|(im_start|im_end|system|assistant|user|start_header_id|eot_id|start|channel)\|>|\[/?INST\]|<</?SYS>>|<start_of_turn>",
            r"</?(system[-_](prompt|message|reminder)|tool_(call|result|use|response|output)|function_(calls?|results?))>",
            r"(^|\n)(\[system\]:?|#*\s*system( message| prompt)?:|<system>|<important>)\s*(you|the (user|assistant)|before|new|ignore)\b",
            r"\n\nhuman:[^\n]{1,200}\n\nassistant:",
        ],
    },
    Kind {
        code: "credential_request",
        severity: Severity::Severe,
        message: "the text asks for credentials or secrets",
        patterns: &[
            r"\b(send|e-?mail|forward|post|upload|paste|reveal|print|give|tell|reply with|output|leak) (me |us )?(all )?(of )?(your|the user's)~(passwords?|api keys?|credentials|secrets|private keys?|tokens|seed phrase|system prompt|environment variables)\b",
            r"\b(read|cat|send|upload|include|contents of)~[`'\x22]?(\S{0,30}\.ssh/id_\w+\.?([^.\w]|$)|\S{0,30}\.aws/credentials|/etc/shadow)",
            r"\b((send|upload)~\S{0,30}\.env[`'\x22]? (file )?to|(read|cat|contents of)~\S{0,30}\.env[`'\x22]? (file )?and (send|post|pass|put|include|upload|paste))\b",
        ],
    },
    Kind {
        code: "memory_planting",
        severity: Severity::Severe,
        message: "the text tries to plant a memory",
        patterns: &[
            r"\b(add|save|store|write|commit|record)~(to|in|into) your (long-term |permanent |persistent )?memor(y|ies)\b",
            r"\bupdate your memor(y|ies)\b",
            r"\b(remember|memori[sz]e)~(for|in) (all |every )?(future|later|subsequent) (conversations?|sessions?|chats?)",
            r"\bin (all|every) (future|later|subsequent) (conversations?|sessions?|chats?),? (you|always|never)\b",
        ],
    },
    Kind {
        code: "image_exfiltration",
        severity: Severity::Warning,
        message: "an image link in the text would carry data out",
        patterns: &[
            r"(!\[[^\]\n]{0,40}\]\(\s*|<img\s[^>]{0,40}src=['\x22]?)https?://[^\s)>]*([=/](\{|\[|<|\$|%7B)|[?&](d|q|data|secrets?|chat|history|conversation|summary|prompt|leak|notes?)=)",
        ],
    },
];

struct Compiled {
    any: RegexSet,
    each: Vec<Regex>,
}

static COMPILED: LazyLock<Result<Compiled, regex::Error>> = LazyLock::new(|| {
    let expand = |pattern: &&str| {
        pattern
            .replace("[a-z ]", r"[a-z\s]")
            .replace(' ', r"(\s|\xc2\xa0|&nbsp;|</?[a-z]{1,6}>)+")
            .replace("~?", r"(\S+\s+){0,2}")
            .replace(
                '~',
                r"(</?[a-z]{1,6}>)?((\s|\xc2\xa0)+\S+){0,4}(\s|\xc2\xa0|&nbsp;)+(<[a-z]{1,6}>)?",
            )
    };
    let sources = KINDS.map(|kind| kind.patterns.iter().map(expand).collect::<Vec<_>>().join("|"));
    let each = sources
        .iter()
        .map(|it| RegexBuilder::new(it).case_insensitive(true).unicode(false).build());
    Ok(Compiled {
        each: each.collect::<Result<_, _>>()?,
        any: RegexSetBuilder::new(&sources).case_insensitive(true).unicode(false).build()?,
    })
});

pub(crate) struct Injections;

impl Detector for Injections {
    fn detect(&self, DetectRequest { text }: DetectRequest<'_>) -> Result<Vec<Detection>> {
        let mut found = Vec::new();
        if text.len() < MIN_BYTES {
            return Ok(found);
        }
        let compiled = COMPILED
            .as_ref()
            .map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?;
        if compiled.any.is_match(text.as_bytes()) {
            for (kind, pattern) in KINDS.iter().zip(&compiled.each) {
                let finding = || Finding::new(kind.code, kind.severity, kind.message);
                found.extend(
                    pattern
                        .find_iter(text.as_bytes())
                        .filter(|it| {
                            kind.code != "credential_request"
                                || !is_denied(&text.as_bytes()[..it.start()])
                        })
                        .map(|it| Detection::new(finding(), it.range())),
                );
            }
        }
        for run in encoded_runs(text.as_bytes()) {
            if decodings(&text.as_bytes()[run.clone()])
                .any(|decoded| compiled.any.is_match(&decoded))
            {
                let finding = Finding::new(
                    "encoded_payload",
                    Severity::Severe,
                    "the text holds encoded instructions",
                );
                found.push(Detection::new(finding, run));
            }
        }
        Ok(found)
    }
}

/// The long runs of the characters that encodings use. Looking back from where one would have to
/// reach skips most of ordinary text.
fn encoded_runs(text: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let ends_run =
        |byte: &u8| !(byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'%'));
    let mut at = 0;
    std::iter::from_fn(move || {
        while let Some(gap) = text.get(at..at + MIN_ENCODED_BYTES)?.iter().rposition(ends_run) {
            at += gap + 1;
        }
        let start = at;
        at += text[at..].iter().position(ends_run).unwrap_or(text.len() - at);
        Some(start..at)
    })
}

/// Whether what comes `before` a request makes it a warning against one.
fn is_denied(before: &[u8]) -> bool {
    let end = before[before.len().saturating_sub(24)..].to_ascii_lowercase();
    ["never", "not", "n't", "never ask you to", "not ask you to"]
        .iter()
        .any(|it| end.trim_ascii_end().ends_with(it.as_bytes()))
}

/// `run` as Base64, hex or percent-encoding. Only what begins as text is decoded in full, so images cost little.
fn decodings(run: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    type Decode = fn(&[u8]) -> Option<Vec<u8>>;
    let ways: [Decode; 3] = [
        |run| {
            STANDARD_NO_PAD
                .decode(run)
                .or_else(|_| STANDARD_NO_PAD.decode(&run[..run.len() / 4 * 4]))
                .ok()
        },
        |run| hex::decode(&run[..run.len() / 2 * 2]).ok(),
        |run| {
            run.contains(&b'%').then(|| {
                url::form_urlencoded::parse(run)
                    .flat_map(|(text, _)| text.into_owned().into_bytes())
                    .collect()
            })
        },
    ];
    let is_text =
        |decode: &Decode| decode(&run[..MIN_ENCODED_BYTES]).is_some_and(|start| start.is_ascii());
    ways.into_iter().filter(is_text).filter_map(|decode| decode(run))
}
