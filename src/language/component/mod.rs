//! Vue and Svelte components, of which only the scripts are read.
//!
//! The grammar sees a copy in which all else is blank, so each position is that of the file.

mod markup;

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;
use serde::Deserialize;
use tree_sitter::Node;

use super::syntax::SyntaxNode;
use super::{Edit, Language};
use markup::Script;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Framework {
    Vue,
    Svelte,
}

impl Language {
    /// Whether the arguments of one of Vue's macros may use a constant of `<script setup>`. Vue
    /// allows that only where there is no other script.
    pub(crate) fn hoists_constants(&self, text: &[u8]) -> bool {
        if self.framework != Some(Framework::Vue) {
            return false;
        }
        let tree = self.parse_script(text, None);
        let top = || tree.root_node().parts();
        let declared = top().flat_map(|it| it.parts().chain([it]));
        let names = HashSet::<_>::from_iter(
            declared.filter_map(|it| Some(it.field("name")?.bytes_in(text))),
        );
        let is_macro = |it: &Node| {
            let callee = it
                .field("function")
                .map_or(&b""[..], |it| it.bytes_in(text));
            callee.starts_with(b"define") || callee == b"withDefaults"
        };
        let calls = tree.root_node().subtree().filter(is_macro);
        let mut used = calls
            .filter_map(|it| it.field("arguments"))
            .flat_map(|it| it.subtree());
        used.any(|it| {
            it.kind().ends_with("identifier")
                && it.kind() != "property_identifier"
                && names.contains(it.bytes_in(text))
        })
    }
}

impl Framework {
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Vue => "vue",
            Self::Svelte => "svelte",
        }
    }
}

pub(crate) struct Component<'a> {
    text: &'a [u8],
    framework: Framework,
    /// Those in a language that is read, each with the extension that it would have as a file.
    scripts: Vec<(Script<'a>, &'static str)>,
    /// It has a script in another language, such as CoffeeScript, or one that its markup hides.
    pub has_foreign_script: bool,
}

impl<'a> Component<'a> {
    pub(super) fn new(text: &'a [u8], framework: Framework) -> Self {
        let all = markup::scripts(text, framework);
        let is_hidden =
            all.is_empty() && text.contains_str("\n<script") && text.contains_str("\n</script");
        let count = all.len();
        let with_extension = |it: Script<'a>| {
            let kind = it.tag.get("lang").or(it.tag.get("type")).unwrap_or(b"js");
            let extension = match kind.rsplit_str("/").next()? {
                b"js" | b"jsx" | b"javascript" | b"module" | b"babel" | b"" => "js",
                b"ts" | b"typescript" => "ts",
                b"tsx" => "tsx",
                _ => return None,
            };
            Some((it, extension))
        };
        let scripts = Vec::from_iter(all.into_iter().filter_map(with_extension));
        Self {
            text,
            framework,
            has_foreign_script: is_hidden || scripts.len() < count,
            scripts,
        }
    }

    /// The extension of the language that reads all of its scripts.
    pub(super) fn extension(&self) -> &'static str {
        let extensions = self.scripts.iter().map(|it| it.1);
        let richest = ["tsx", "ts"]
            .into_iter()
            .find(|it| extensions.clone().any(|own| own == *it));
        richest.unwrap_or("js")
    }

    /// The bytes of each script.
    pub fn code(&self) -> impl Iterator<Item = Range<usize>> {
        self.scripts.iter().map(|it| it.0.code.clone())
    }

    /// The file with only its scripts and its line breaks.
    pub(super) fn masked(&self) -> Vec<u8> {
        let blank = |byte: &u8| if *byte == b'\n' { b'\n' } else { b' ' };
        let mut text = Vec::from_iter(self.text.iter().map(blank));
        for (index, code) in self.code().enumerate() {
            text[code.clone()].copy_from_slice(&self.text[code.clone()]);
            // An empty block keeps two scripts apart. A semicolon would join the last statement.
            let is_last = index + 1 == self.scripts.len();
            let end: &[u8] = if is_last { b"\n" } else { b"\n{}" };
            text[code.end..][..end.len()].copy_from_slice(end);
        }
        text
    }

    /// Adds `statement` where it runs when the component is imported, even if none is ever made.
    /// It adds no line break. Without `may_add_script` it may have to wait until one is made.
    pub fn at_load(&self, statement: &str, may_add_script: bool) -> Option<Edit> {
        let scripts = || self.scripts.iter().map(|it| &it.0);
        let is_module = |Script { tag, .. }: &&Script| match self.framework {
            Framework::Vue => tag.get("setup").is_none(),
            Framework::Svelte => tag.get("module").or(tag.get("context")).is_some(),
        };
        let first = scripts().next()?;
        if let Some(script) = scripts()
            .find(is_module)
            .or((!may_add_script).then_some(first))
        {
            return Some(Edit::insert(script.code.start, statement));
        }
        let lang = first
            .tag
            .get("lang")
            .map(|it| format!(" lang=\"{}\"", it.as_bstr()));
        let context = match self.framework {
            Framework::Vue => "",
            Framework::Svelte => " context=\"module\"",
        };
        let script = format!(
            "<script{context}{}>{statement}</script>",
            lang.unwrap_or_default()
        );
        Some(Edit::insert(first.tag.bytes.start, script))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Framework::{Svelte, Vue};
    use super::*;

    fn scripts(framework: Framework, text: &str) -> Vec<&str> {
        let component = Component::new(text.as_bytes(), framework);
        component.code().map(|it| &text[it]).collect()
    }

    #[test]
    fn only_scripts_at_the_top_are_found() {
        let vue = "<!-- <script>no</script> --><docs>a < b <script>no</script></docs>\
            <template><template #a><br><p :b=\"c > '<script>'\">{{ '</template>' }}</template>\
            <script>no</script></template><script src=\"a.js\" />\
            <script setup lang='ts' generic=\"T extends A<B>\">one</script >\
            <style>a > b {}</style><script lang=ts>'</scripts>'</script>";
        assert_eq!(scripts(Vue, vue), ["one", "'</scripts>'"]);
        let svelte = "<svelte:head><script>no</script></svelte:head>{#if a < b}<script>no</script>{/if}\
            <ul><li on:a={() => b > '}'} c=\"{d ? \"e\" : '<p>'}\">it's</ul><A b={c}/>\
            {@html '<script>no</script>'}<script context=\"module\">one</script>\
            <script generics=\"T extends { a: B<C> }\">two</script>";
        assert_eq!(scripts(Svelte, svelte), ["one", "two"]);
    }

    #[test]
    fn no_text_above_a_script_hides_it_unnoticed() {
        let deep = format!(
            "<template>{}{}</template>",
            "<a>".repeat(20_000),
            "</b>".repeat(20_000)
        );
        for (framework, markup) in [
            (Svelte, r"<a>{url.replace(/^https?:\/\//, '')}</a>"),
            (Svelte, "{#if /[/{]/.test(a)}{a / 2}<b>/</b>{/if}<b></b>"),
            (
                Vue,
                "<template><p v-pre><b>{{</b></p>{{ '<template>' }}</template>",
            ),
            (Vue, &deep),
        ] {
            assert_eq!(
                scripts(framework, &format!("{markup}<script>a</script>")),
                ["a"]
            );
        }
        assert!(Component::new(b"{ a\n<script>\n</script>", Svelte).has_foreign_script);
    }

    #[test]
    fn code_for_load_time_goes_in_the_script_of_the_module() {
        let with_code = |framework, text: &str| {
            let edit = Component::new(text.as_bytes(), framework).at_load("X", true);
            String::from_utf8(edit.unwrap().apply(text.as_bytes())).unwrap()
        };
        let both = "<script setup></script><script></script>";
        assert_eq!(
            with_code(Vue, both),
            "<script setup></script><script>X</script>"
        );
        assert_eq!(
            with_code(Svelte, "<script lang='ts'></script>"),
            "<script context=\"module\" lang=\"ts\">X</script><script lang='ts'></script>"
        );
    }

    const WORDS: &str = "<script <script> </script> </script <template> </template> <a > / = \" ' ` \
        { } {{ }} {#if {/if} <!-- --> \\ é \n";

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn any_markup_is_masked_in_place(
            words in prop::collection::vec(prop::sample::select(Vec::from_iter(WORDS.split(' '))), 0..16),
            is_vue: bool,
        ) {
            let text = words.concat().into_bytes();
            let component = Component::new(&text, if is_vue { Vue } else { Svelte });
            let masked = component.masked();
            prop_assert_eq!(masked.len(), text.len());
            for code in component.code() {
                prop_assert_eq!(&masked[code.clone()], &text[code]);
            }
        }
    }
}
