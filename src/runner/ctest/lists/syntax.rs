//! The commands in a file of CMake's language.

use regex::regex;

#[derive(Debug, PartialEq)]
pub(super) struct Command {
    /// In lower case.
    pub name: String,
    pub arguments: Vec<Argument>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Argument {
    /// With its variables not yet expanded. A parenthesis is an argument of its own.
    pub text: String,
    pub is_quoted: bool,
}

/// What is no command is passed over.
pub(super) fn commands(mut text: &str) -> Vec<Command> {
    let token = regex!(
        r#"(?sx) ^(?: \s+ | \#?\[(?<bracket>=*)\[ | \#[^\n]* | "(?<quoted>(?:[^"\\]|\\.)*)"
            | (?<bare>[()] | (?:[^\s()\#"\\]|\\.) (?:[^\s()\#"\\]|\\.|"[^"\n]*")*) | . )"#
    );
    let (mut commands, mut name, mut depth) = (Vec::<Command>::new(), "", 0_usize);
    while let Some(found) = token.captures(text) {
        let is_comment = text.starts_with('#');
        text = &text[found[0].len()..];
        let mut quoted = found.name("quoted").map(|it| it.as_str());
        if let Some(signs) = found.name("bracket") {
            let inside;
            (inside, text) =
                (text.split_once(&format!("]{}]", signs.as_str()))).unwrap_or_default();
            quoted = Some(inside).filter(|_| !is_comment);
        }
        let bare = found.name("bare").map(|it| it.as_str());
        let was_inside = depth > 0;
        match bare {
            Some("(") => depth += 1,
            Some(")") => depth = depth.saturating_sub(1),
            Some(word) if depth == 0 => name = word.trim_start_matches('\u{feff}'),
            _ => {}
        }
        if depth > 0 && !was_inside {
            commands.push(Command {
                name: name.to_ascii_lowercase(),
                arguments: Vec::new(),
            });
        } else if let (Some(text), Some(command), 1..) =
            (quoted.or(bare), commands.last_mut(), depth)
        {
            command.arguments.push(Argument {
                text: text.to_owned(),
                is_quoted: quoted.is_some(),
            });
        }
    }
    commands
}

/// The parts of the block that `commands[0]` opens, each with the command that starts it, and how
/// many commands the block takes up. Only an `if` has more than one part.
pub(super) fn block(commands: &[Command]) -> (Vec<&[Command]>, usize) {
    let opening = &commands[0].name;
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, Command { name, .. }) in commands.iter().enumerate() {
        depth += usize::from(name == opening);
        let closes = name.strip_prefix("end") == Some(opening);
        let divides = opening == "if" && matches!(&**name, "else" | "elseif");
        if depth == 1 && (closes || divides) {
            parts.push(&commands[start..at]);
            start = at;
        }
        depth -= usize::from(closes);
        if depth == 0 {
            return (parts, at + 1);
        }
    }
    (parts, commands.len())
}
