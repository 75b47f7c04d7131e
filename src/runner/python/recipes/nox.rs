//! The commands of nox's sessions, as far as they are written out as strings.

use std::path::Path;

use regex::regex;

use super::{Recipe, TestCall, UNKNOWN, is_for_other_work, is_for_tests, subfolder};
use crate::runner::text_of;

const FILE: &str = "noxfile.py";

/// A function at the top of the file.
struct Function<'a> {
    decorators: &'a str,
    name: &'a str,
    body: &'a str,
}

pub(super) fn recipes(root: &Path) -> Vec<Recipe> {
    let text = text_of(&root.join(FILE));
    let text = text.trim_start_matches('\u{feff}');
    let function = regex!(
        r"(?m)^((?:@.*\n(?:[ \t)#].*\n)*)*)def (\w+)\((.*\n(?:(?:[ \t)#].*|\r?)(?:\n|\z))*)"
    );
    let all = Vec::from_iter(function.captures_iter(text).map(|it| {
        let [decorators, name, body] = it.extract().1;
        Function {
            decorators,
            name,
            body,
        }
    }));
    let listed = regex!(r"(?m)^(?:nox\.)?options\.sessions\s*=\s*[\[(]([^\])]*)").captures(text);
    let is_default = |it: &Function| {
        let own = regex!(r#"\bname\s*=\s*["']([^"']*)"#).captures(it.decorators);
        let name = own.as_ref().map_or(it.name, |it| &it[1]);
        it.decorators.contains("session")
            && !is_for_other_work(name)
            && match &listed {
                Some(list) => list[1].split(['"', '\'']).any(|it| it == name),
                None => !regex!(r"\bdefault\s*=\s*False").is_match(it.decorators),
            }
    };
    let recipe = |is_chosen: &dyn Fn(&Function) -> bool| {
        let chosen = String::from_iter(all.iter().filter(|it| is_chosen(it)).map(|it| it.body));
        let calls = regex!(r#"[\s=](\w+)\(|notify\(\s*["'](\w+)"#).captures_iter(&chosen);
        let called = Vec::from_iter(calls.map(|it| it.extract::<1>().1[0]));
        let mut recipe = Recipe::new(FILE);
        for function in all
            .iter()
            .filter(|it| is_chosen(it) || called.contains(&it.name))
        {
            add(root, function.body, &mut recipe);
        }
        recipe
    };
    vec![recipe(&is_default).or(
        root,
        recipe(&|it| is_for_tests(it.name) && !is_for_other_work(it.name)),
    )]
}

fn add(root: &Path, body: &str, recipe: &mut Recipe) {
    let (mut start, mut commands, mut is_lost) = (TestCall::default(), Vec::new(), false);
    for call in regex!(r"(?m)^[^#\n]*?\w\.(run|chdir|cd)\(").captures_iter(body) {
        let (before, after) = body.split_at(call.get_match().end());
        let mut words = Vec::from_iter(arguments(after).iter().flat_map(|it| words(it)));
        if &call[1] == "run" {
            words.extend((is_lost || is_conditional(before)).then(|| UNKNOWN.into()));
            commands.push(words);
        } else if commands.is_empty() && !is_conditional(before) {
            start.folder = subfolder(root, &words.concat()).unwrap_or_default();
        } else {
            is_lost = true;
        }
    }
    let variable = regex!(r#"["']([A-Z][A-Z0-9_]*)["'](?::|\] =) ["']([^"'\\]*)["']\s*[,}\n]"#);
    let variables = variable.captures_iter(body);
    let variables = variables.filter(|it| !is_conditional(&body[..=it.get_match().start()]));
    start
        .variables
        .extend(variables.map(|it| (it[1].into(), it[2].into())));
    recipe.add(&start, commands);
}

/// Whether the last line of `text` is in a branch or a loop.
fn is_conditional(text: &str) -> bool {
    let mut indent = usize::MAX;
    text.lines().rev().any(|line| {
        let code = line.trim_start();
        let is_outer = line.len() - code.len() < indent && !regex!(r"^([#)\]]|$)").is_match(code);
        if is_outer {
            indent = line.len() - code.len();
        }
        is_outer && regex!(r"^(if|elif|else|for|while|except|case)\b").is_match(code)
    })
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
    } else if argument.starts_with('*') && !regex!(r#"[\])"']if"#).is_match(argument) {
        // These are the user's own arguments, perhaps with a default.
        let default = regex!(r#"["']([^"'\\]*)["']"#).captures_iter(argument);
        default.map(|it| it[1].to_owned()).collect()
    } else if argument.is_empty() || regex!(r"^\w+=").is_match(argument) {
        Vec::new()
    } else {
        vec![UNKNOWN.into()]
    }
}
