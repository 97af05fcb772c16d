//! Changes to a page's tree, so that its Markdown says what the page says.

use std::cell::RefCell;
use std::rc::Rc;

use html5ever::{QualName, ns};
use markup5ever_rcdom::{Handle, Node, NodeData};
use url::Url;

/// How many cells the spans of one page may add.
const MAX_FILLERS: usize = 100_000;

pub(super) struct Mender {
    base: Option<Url>,
    fillers_left: usize,
}

impl Mender {
    pub(super) fn new(base: Option<&Url>) -> Self {
        Self { base: base.cloned(), fillers_left: MAX_FILLERS }
    }

    /// It is given the nodes in the order of the page.
    pub(super) fn mend(&mut self, node: &Handle) {
        let NodeData::Element { attrs, .. } = &node.data else { return };
        for link in
            attrs.borrow_mut().iter_mut().filter(|it| matches!(&*it.name.local, "href" | "src"))
        {
            // A model cannot use inline data as text.
            if link.value.starts_with("data:") {
                link.value.clear();
            } else if let Some(whole) =
                self.base.as_ref().and_then(|base| base.join(&link.value).ok())
            {
                link.value = whole.as_str().into();
                self.base = if name_of(node) == "base" { Some(whole) } else { self.base.take() };
            }
        }
        match name_of(node) {
            "table" => self.square(node),
            "sup" if node.children.borrow().first().is_some_and(|it| name_of(it).is_empty()) => {
                let rest = node.children.take();
                adopt(
                    node,
                    [Node::new(NodeData::Text { contents: RefCell::new("^".into()) })]
                        .into_iter()
                        .chain(rest),
                );
            }
            _ => {}
        }
    }

    /// Markdown has one row of headings, and no spans. A table with no headings may be only layout.
    fn square(&mut self, table: &Handle) {
        let groups = children(table, &["thead", "tbody", "tfoot"]);
        let rows: Vec<_> = groups
            .iter()
            .flat_map(|it| children(it, &["tr"]))
            .map(|row| children(&row, &["th", "td"]))
            .collect();
        if !rows.iter().flatten().any(|cell| name_of(cell) == "th") {
            return;
        }
        let has_headings =
            rows.first().is_some_and(|row| row.iter().skip(1).all(|cell| name_of(cell) == "th"));
        let (mut grid, mut taken_until): (Vec<Vec<_>>, Vec<usize>) = (Vec::new(), Vec::new());
        for (at, cells) in rows.iter().enumerate() {
            let mut row = Vec::new();
            for cell in cells {
                while taken_until.get(row.len()).is_some_and(|until| *until > at) && self.may_fill()
                {
                    row.push(Vec::new());
                }
                let start = row.len();
                row.push(cell.children.take());
                row.extend(
                    (1..span(cell, "colspan")).take_while(|_| self.may_fill()).map(|_| Vec::new()),
                );
                taken_until.resize(taken_until.len().max(row.len()), 0);
                taken_until[start..row.len()].fill(at.saturating_add(span(cell, "rowspan")));
            }
            grid.push(row);
        }
        let mut headings = if has_headings { grid.remove(0) } else { Vec::new() };
        headings.resize(taken_until.len(), Vec::new());
        let row_of = |name, cells: Vec<Vec<Handle>>| {
            element("tr", cells.into_iter().map(|it| element(name, it)))
        };
        let parts = [
            element("thead", [row_of("th", headings)]),
            element("tbody", grid.into_iter().map(|it| row_of("td", it))),
        ];
        let caption = children(table, &["caption"]);
        adopt(table, caption.into_iter().chain(parts));
    }

    fn may_fill(&mut self) -> bool {
        self.fillers_left = self.fillers_left.saturating_sub(1);
        self.fillers_left > 0
    }
}

fn name_of(node: &Handle) -> &str {
    if let NodeData::Element { name, .. } = &node.data { &name.local } else { "" }
}

fn children(node: &Handle, names: &[&str]) -> Vec<Handle> {
    node.children.borrow().iter().filter(|it| names.contains(&name_of(it))).cloned().collect()
}

fn span(cell: &Handle, name: &str) -> usize {
    let NodeData::Element { attrs, .. } = &cell.data else { return 1 };
    attrs
        .borrow()
        .iter()
        .find(|it| &*it.name.local == name)
        .and_then(|it| it.value.trim().parse().ok())
        .unwrap_or(1)
        .min(1000)
}

fn element(name: &str, content: impl IntoIterator<Item = Handle>) -> Handle {
    let node = Node::new(NodeData::Element {
        name: QualName::new(None, ns!(html), name.into()),
        attrs: RefCell::default(),
        template_contents: RefCell::default(),
        mathml_annotation_xml_integration_point: false,
    });
    adopt(&node, content);
    node
}

fn adopt(parent: &Handle, content: impl IntoIterator<Item = Handle>) {
    let content =
        content.into_iter().inspect(|it| it.parent.set(Some(Rc::downgrade(parent)))).collect();
    parent.children.replace(content);
}
