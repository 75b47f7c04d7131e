//! "Did you mean", for every name that a user can misspell.

/// The known name that is nearest to `name`, if any is near.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = known
        .into_iter()
        .map(|it| (strsim::jaro_winkler(&name, it), it));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(score, _)| *score > 0.8).map(|(_, it)| it)
}

/// Says that there is no `what` of this name, and names the nearest.
pub(crate) fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let hint = nearest(name, known).map(|it| format!(" (did you mean `{it}`?)"));
    format!("unknown {what} `{name}`{}", hint.unwrap_or_default())
}
