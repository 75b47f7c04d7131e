//! The commands of a nox session, as far as they are written out as strings.

use std::path::Path;

use regex::regex;

use super::{Recipe, UNKNOWN, subfolder};
use crate::runner::text_of;

const FILE: &str = "noxfile.py";

pub(super) fn recipes(root: &Path) -> Vec<Recipe> {
    let text = text_of(&root.join(FILE));
    let session = regex!(
        r"(?m)^def (?:run_)?(?:tests?|pytest|unit\w*)\((?:.*\n)(?:(?:[ \t)#].*|\r?)(?:\n|\z))*"
    );
    let recipe = |body: &str| {
        let mut recipe = Recipe {
            file: FILE,
            ..Recipe::default()
        };
        for call in regex!(r"(?m)^[^#\n]*?\w\.(run|chdir|cd)\(").captures_iter(body) {
            let arguments = arguments(&body[call.get_match().end()..]);
            let words = Vec::from_iter(arguments.iter().flat_map(|it| words(it)));
            match &call[1] {
                "run" => recipe.commands.push(words),
                _ if recipe.commands.is_empty() => {
                    recipe.start.folder = subfolder(root, &words.concat()).unwrap_or_default();
                }
                _ => break,
            }
        }
        let variable = regex!(r#"["']([A-Z][A-Z0-9_]*)["'](?::|\] =) ["']([^"'\\]*)["']\s*[,}\n]"#);
        (recipe.start.variables).extend(
            variable
                .captures_iter(body)
                .map(|it| (it[1].into(), it[2].into())),
        );
        recipe
    };
    session
        .find_iter(&text)
        .map(|it| recipe(it.as_str()))
        .collect()
}

/// The text of each argument of the call whose opening bracket came just before `text`.
fn arguments(text: &str) -> Vec<String> {
    let (mut all, mut depth) = (vec![String::new()], 0);
    for token in regex!(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|#.*|\S"#).find_iter(text) {
        match token.as_str() {
            ")" | "]" | "}" if depth == 0 => break,
            "," if depth == 0 => all.push(String::new()),
            comment if comment.starts_with('#') => {}
            other => {
                depth += i32::from("([{".contains(other)) - i32::from(")]}".contains(other));
                all.last_mut().into_iter().for_each(|it| it.push_str(other));
            }
        }
    }
    all
}

fn words(argument: &str) -> Vec<String> {
    let literal = regex!(r#"^(f?)["']([^"'\\]*)["']$"#);
    if let Some(found) = literal.captures(argument) {
        let text = match found[1].is_empty() {
            true => found[2].to_owned(),
            false => regex!(r"\{.*\}")
                .replace(&found[2], UNKNOWN.to_string())
                .into_owned(),
        };
        vec![text]
    } else if argument.starts_with('*') {
        // These are the user's own arguments, perhaps with a default.
        let default = regex!(r#"["']([^"'\\]*)["']"#).captures_iter(argument);
        default.map(|it| it[1].to_owned()).collect()
    } else if argument.is_empty() || regex!(r"^\w+=").is_match(argument) {
        Vec::new()
    } else {
        vec![UNKNOWN.into()]
    }
}
