//! Rewriting a page into the HTML that Markdown can express, so that no meaning is lost with it.

use htmd::node::{Node, Tree};
use url::Url;

/// How many empty cells may be added to one page in place of spanning ones.
const MAX_FILLER_CELLS: usize = 100_000;
const MAX_SPAN: usize = 1000;

/// Elements that have no content and no end tag.
const VOID_ELEMENTS: [&str; 18] = [
    "area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "img", "input",
    "keygen", "link", "meta", "param", "source", "track", "wbr",
];

/// The page as HTML, with links resolved against `base`, superscripts marked, and tables without
/// spans. It recurses as deep as the tree is.
pub(super) fn simplify(tree: &Tree, base: Option<&Url>) -> String {
    let mut writer = Writer { html: String::new(), base, fillers_left: MAX_FILLER_CELLS };
    writer.write_children(&tree.root());
    writer.html
}

struct Writer<'a> {
    html: String,
    base: Option<&'a Url>,
    fillers_left: usize,
}

/// A row of a table, with `None` where a cell from the left or from above spans.
type Row<'a> = Vec<Option<Node<'a>>>;

impl Writer<'_> {
    fn write_children(&mut self, parent: &Node<'_>) {
        for child in children(parent) {
            if let Some(name) = child.tag_name() {
                self.write_element(name, &child);
            } else if let Some(text) = child.text() {
                self.write_escaped(&text);
            }
        }
    }

    fn write_element(&mut self, name: &str, element: &Node<'_>) {
        match name {
            // Their text is no part of what the page says.
            "select" | "svg" => return,
            // Within these, the parser would not undo the escapes.
            "noembed" | "noframes" | "plaintext" | "xmp" => return self.write_children(element),
            "input" if is_tick_box(element) => {
                return self.html.push(if element.attr("checked").is_some() {
                    '☒'
                } else {
                    '☐'
                });
            }
            _ => {}
        }

        self.write_start_tag(name, element);
        if VOID_ELEMENTS.contains(&name) {
            return;
        }

        let starts_with_text = element.first_child().is_some_and(|child| child.text().is_some());
        match name {
            // The parser drops one line feed here, which must not be the content's own.
            "listing" | "pre" | "textarea" => self.html.push('\n'),
            // Otherwise 10<sup>3</sup> would read as 103.
            "sup" if starts_with_text => self.html.push('^'),
            _ => {}
        }

        // A table with no headings may be only layout, and is converted as running text.
        let rows = if name == "table" { rows_of(element) } else { Vec::new() };
        if rows.iter().flatten().any(is_heading) {
            self.write_table(element, rows);
        } else {
            self.write_children(element);
        }
        self.html.extend(["</", name, ">"]);
    }

    fn write_start_tag(&mut self, name: &str, element: &Node<'_>) {
        self.html.extend(["<", name]);
        for (attribute, value) in &element.attrs() {
            self.html.extend([" ", attribute, "=\""]);
            match attribute {
                "href" | "src" => self.write_link(value),
                _ => self.write_escaped(value),
            }
            self.html.push('"');
        }
        self.html.push('>');
    }

    fn write_link(&mut self, link: &str) {
        // A model cannot use inline data as text.
        if link.starts_with("data:") {
            return;
        }

        let resolved = self.base.and_then(|base| base.join(link).ok());
        self.write_escaped(resolved.as_ref().map_or(link, Url::as_str));
    }

    fn write_escaped(&mut self, text: &str) {
        for character in text.chars() {
            match character {
                '&' => self.html.push_str("&amp;"),
                '<' => self.html.push_str("&lt;"),
                '"' => self.html.push_str("&quot;"),
                other => self.html.push(other),
            }
        }
    }

    /// Writes a table's content as Markdown needs it: one row of headings, and no spans.
    fn write_table(&mut self, table: &Node<'_>, rows: Vec<Vec<Node<'_>>>) {
        for caption in children_named(table, &["caption"]) {
            self.write_element("caption", &caption);
        }

        // The corner of a table that has headings on two sides is often an ordinary cell.
        let starts_with_headings =
            rows.first().is_some_and(|row| row.iter().skip(1).all(is_heading));
        let mut grid = self.without_spans(rows);
        let width = grid.iter().map(Vec::len).max().unwrap_or(0);
        let mut headings = if starts_with_headings { grid.remove(0) } else { Vec::new() };
        headings.resize(width, None);

        self.html.push_str("<thead>");
        self.write_row("th", &headings);
        self.html.push_str("</thead><tbody>");
        for row in &grid {
            self.write_row("td", row);
        }
        self.html.push_str("</tbody>");
    }

    fn write_row(&mut self, cell_name: &str, row: &Row<'_>) {
        self.html.push_str("<tr>");
        for cell in row {
            self.html.extend(["<", cell_name, ">"]);
            if let Some(cell) = cell {
                self.write_children(cell);
            }
            self.html.extend(["</", cell_name, ">"]);
        }
        self.html.push_str("</tr>");
    }

    /// Puts each cell into the column where a browser shows it.
    fn without_spans<'a>(&mut self, rows: Vec<Vec<Node<'a>>>) -> Vec<Row<'a>> {
        let mut grid = Vec::new();
        // For each column, the first row that no cell from above reaches into.
        let mut free_from: Vec<usize> = Vec::new();

        for (row_index, cells) in rows.into_iter().enumerate() {
            let mut row = Row::new();
            for cell in cells {
                let is_covered =
                    |column| free_from.get(column).is_some_and(|&free: &usize| free > row_index);
                while is_covered(row.len()) && self.take_filler() {
                    row.push(None);
                }

                let first_column = row.len();
                let columns = span(&cell, "colspan");
                let next_free_row = row_index + span(&cell, "rowspan");
                row.push(Some(cell));
                row.extend((1..columns).take_while(|_| self.take_filler()).map(|_| None));

                free_from.resize(free_from.len().max(row.len()), 0);
                free_from[first_column..row.len()].fill(next_free_row);
            }
            grid.push(row);
        }
        grid
    }

    /// Counts one empty cell against the page's limit, and says whether it may be added.
    fn take_filler(&mut self) -> bool {
        self.fillers_left = self.fillers_left.saturating_sub(1);
        self.fillers_left > 0
    }
}

/// The cells of each of a table's own rows.
fn rows_of<'a>(table: &Node<'a>) -> Vec<Vec<Node<'a>>> {
    let groups = children_named(table, &["thead", "tbody", "tfoot"]);
    let rows = groups.iter().flat_map(|group| children_named(group, &["tr"]));
    rows.map(|row| children_named(&row, &["th", "td"])).collect()
}

fn children<'a>(parent: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    std::iter::successors(parent.first_child(), Node::next_sibling)
}

fn children_named<'a>(parent: &Node<'a>, names: &[&str]) -> Vec<Node<'a>> {
    let is_named = |child: &Node<'_>| child.tag_name().is_some_and(|name| names.contains(&name));
    children(parent).filter(is_named).collect()
}

fn is_tick_box(input: &Node<'_>) -> bool {
    input.attr("type").is_some_and(|kind| ["checkbox", "radio"].contains(&&*kind))
}

fn is_heading(cell: &Node<'_>) -> bool {
    cell.tag_name() == Some("th")
}

fn span(cell: &Node<'_>, attribute: &str) -> usize {
    let stated = cell.attr(attribute).and_then(|value| value.trim().parse().ok());
    stated.unwrap_or(1).min(MAX_SPAN)
}
