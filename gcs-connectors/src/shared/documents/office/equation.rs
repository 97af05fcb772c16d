//! Office's equations (ECMA-376, part 1, section 22.1).

use super::super::notation::{self, Term};
use super::super::xml::{Element, Node};

/// An equation, or one argument within it.
pub(in super::super) fn text<'a>(element: Node<'a, 'a>) -> String {
    let mut terms = Vec::new();
    gather(element, &mut terms);
    notation::row(&terms)
}

fn gather<'a>(element: Node<'a, 'a>, terms: &mut Vec<Term>) {
    for child in element.children() {
        match child.name() {
            "t" => terms.push(Term::Plain(child.all_text())),
            "del" | "moveFrom" => {}
            name if name.ends_with("Pr") => {}
            _ => match structure(child) {
                Some(term) => terms.push(term),
                None => gather(child, terms),
            },
        }
    }
}

/// `None` for an element that only holds others.
fn structure<'a>(element: Node<'a, 'a>) -> Option<Term> {
    let argument = |name: &str| element.child(name).map(text).unwrap_or_default();
    let arguments = |row: Node<'a, 'a>| row.children_named("e").map(text).collect::<Vec<_>>();
    let properties = element.child(&format!("{}Pr", element.name()));
    let property = |name: &str, default: &'a str| {
        properties.and_then(|properties| properties.property(name)).unwrap_or(default)
    };
    let scripted = |base: &str| notation::scripted(base, &argument("sub"), &argument("sup"));

    let term = match element.name() {
        "f" if property("type", "bar") == "noBar" => {
            Term::Plain(format!("({} over {})", argument("num"), argument("den")))
        }
        "f" => notation::fraction(&argument("num"), &argument("den")),
        "sSup" | "sSub" | "sSubSup" => scripted(&argument("e")),
        "sPre" => {
            Term::Plain(format!(" {}", notation::row(&[scripted(""), Term::Plain(argument("e"))])))
        }
        "limLow" => notation::scripted(&argument("e"), &argument("lim"), ""),
        "limUpp" => notation::scripted(&argument("e"), "", &argument("lim")),
        "rad" => notation::root(&argument("deg"), &argument("e")),
        "nary" => {
            let operator = notation::row(&[scripted(property("chr", "∫"))]);
            Term::Plain(format!("{operator} {}", argument("e")))
        }
        "func" => match argument("e") {
            within if within.starts_with('(') => Term::Plain(argument("fName") + &within),
            within => Term::Plain(format!("{}({within})", argument("fName"))),
        },
        "d" => {
            let within = arguments(element).join(property("sepChr", "|"));
            Term::Plain(format!("{}{within}{}", property("begChr", "("), property("endChr", ")")))
        }
        "m" => notation::matrix(element.children_named("mr").map(arguments)),
        "eqArr" => Term::Plain(arguments(element).join("; ").replace('&', "")),
        "acc" => Term::Plain(argument("e") + property("chr", "\u{302}")),
        "bar" if property("pos", "bot") == "top" => {
            Term::Plain(format!("overline({})", argument("e")))
        }
        // A phantom may only keep room.
        "phant" if properties.and_then(|found| found.switch("show")) == Some(false) => {
            Term::Plain(String::new())
        }
        _ => return None,
    };
    Some(term)
}
