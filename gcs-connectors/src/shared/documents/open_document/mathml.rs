//! Equations in MathML.

use super::super::notation::{self, Term};
use super::super::xml::{Element, Node};

pub(super) fn text<'a>(element: Node<'a, 'a>) -> String {
    let mut terms = Vec::new();
    gather(element, &mut terms);
    notation::row(&terms)
}

fn gather<'a>(element: Node<'a, 'a>, terms: &mut Vec<Term>) {
    let children = |parent: Node<'a, 'a>| parent.children().filter(Node::is_element);
    let arguments = |parent| children(parent).map(text).collect::<Vec<_>>();
    let argument = |at| children(element).nth(at).map(text).unwrap_or_default();

    let term = match element.name() {
        "mi" | "mn" | "mo" | "ms" => Term::Plain(element.all_text().trim().into()),
        "mtext" => Term::Plain(element.all_text()),
        "mspace" => Term::Plain(" ".into()),
        "mfrac"
            if element
                .attribute("linethickness")
                .is_some_and(|width| ["0", "0pt", "0px"].contains(&width)) =>
        {
            Term::Plain(format!("({} over {})", argument(0), argument(1)))
        }
        "mfrac" => notation::fraction(&argument(0), &argument(1)),
        "msub" | "munder" => notation::scripted(&argument(0), &argument(1), ""),
        "msup" | "mover" => notation::scripted(&argument(0), "", &argument(1)),
        "msubsup" | "munderover" => notation::scripted(&argument(0), &argument(1), &argument(2)),
        "mroot" => notation::root(&argument(1), &argument(0)),
        "msqrt" => {
            let mut within = Vec::new();
            children(element).for_each(|child| gather(child, &mut within));
            notation::root("", &notation::row(&within))
        }
        "mfenced" => {
            let open = element.attribute("open").unwrap_or("(");
            let close = element.attribute("close").unwrap_or(")");
            Term::Plain(format!("{open}{}{close}", arguments(element).join(", ")))
        }
        "mtable" => notation::matrix(children(element).map(arguments)),
        "mmultiscripts" => Term::Open(arguments(element).join(" ")),
        "annotation" | "annotation-xml" | "mphantom" => return,
        _ => return children(element).for_each(|child| gather(child, terms)),
    };
    terms.push(term);
}
