//! A model's Markdown as HTML that does nothing: no tag of its own, no image, and no link that hides
//! where it leads.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};
use tribunal_core::text::inert;

pub fn to_html(markdown: &str) -> String {
    let (markdown, mut addresses) = (inert(markdown), Vec::new());
    // The page's own headings rank above a document's.
    let lowered = |level| HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
    let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events = Parser::new_ext(&markdown, options).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) | Event::Text(text) => {
                Event::Text(inert(&text).into())
            }
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(
                Tag::Link { dest_url, link_type, .. } | Tag::Image { dest_url, link_type, .. },
            ) => {
                addresses
                    .push((link_type != pulldown_cmark::LinkType::Autolink).then_some(dest_url));
                return None;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::Text(format!(" ({})", inert(&addresses.pop()??)).into())
            }
            Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
                level: lowered(level),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lowered(level))),
            Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
            Event::SoftBreak => Event::HardBreak,
            other => other,
        })
    });
    let mut page = String::new();
    html::push_html(&mut page, events);
    page
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn links_and_tags_are_shown_as_they_were_written() {
        assert_eq!(
            to_html("# A\n[safe](javascript:x) ![i](http://a/b) <b>&#x202e;"),
            "<h3>A</h3>\n<p>safe (javascript:x) i (http://a/b) &lt;b&gt;\\u202e</p>\n"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn only_plain_tags_come_out(parts in prop::collection::vec(prop::sample::select(vec![
            "<script>", "</script>", "<img src=x onerror=y>", "<!--", "\n", "\n\n", "```", "```a\"b", "[", "](x \"y\")", "![", "<http://a>", "<a@b.c>", "# ", "- [ ] ", "> ", "*", "`", "&lt;", "a", "    ",
        ]), 0..30)) {
            let plain = "p br hr em strong del code pre ul li blockquote h3 h4 h5 h6";
            for tag in to_html(&parts.concat()).split('<').skip(1) {
                let name = tag.split('>').next().unwrap().trim_matches(['/', ' ']);
                prop_assert!(plain.split(' ').any(|it| it == name), "{}", name);
            }
        }
    }
}
