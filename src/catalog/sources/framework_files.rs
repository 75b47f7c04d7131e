//! Recognises the files that Django and Alembic keep beside a product's code.
//!
//! Their content tells them, since `settings.py` or `migrations/` is product code elsewhere.

use std::collections::HashSet;
use std::path::Path;

use bstr::ByteSlice;
use regex::bytes::regex;

use crate::files::user_file;
use crate::language::Runtime;
use crate::language::paths::SkipReason;
use crate::text::lines::without_bom;

/// Why the Python file at `path`, which holds `text`, is not product code.
pub(crate) fn reason(root: &Path, path: &str, text: &[u8]) -> Option<SkipReason> {
    let (path, text) = (Path::new(path), without_bom(text));
    if !Runtime::Python.runs(path) {
        None
    } else if is_migration(text) {
        Some(SkipReason::Migration)
    } else {
        let is_it = is_settings(text) || starts_django(text) || extends_settings(root, path);
        is_it.then_some(SkipReason::Settings)
    }
}

fn is_migration(text: &[u8]) -> bool {
    let of_django = regex!(r"(?m-u)^class Migration\([\w.]*Migration\):");
    let of_alembic = regex!(r"(?m-u)^down_revision\b[^=\n]*=");
    text.contains_str("django") && of_django.is_match(text)
        || text.contains_str("alembic")
            && (of_alembic.is_match(text) || text.contains_str("context.is_offline_mode()"))
}

/// Whether it assigns two settings at its top level, of which only Django has one.
fn is_settings(text: &[u8]) -> bool {
    let only_django = regex!(
        r"(?m-u)^(INSTALLED_APPS|ROOT_URLCONF|MIDDLEWARE(?:_CLASSES)?|[AW]SGI_APPLICATION|DEFAULT_AUTO_FIELD|AUTH_USER_MODEL)\b[^=\n(]*="
    );
    let common =
        regex!(r"(?m-u)^(DATABASES|SECRET_KEY|ALLOWED_HOSTS|TEMPLATES|DEBUG|USE_TZ)\b[^=\n(]*=");
    let own = HashSet::<_>::from_iter(only_django.captures_iter(text).map(|it| it[1].to_vec()));
    own.len() > usize::from(own.is_empty() || !common.is_match(text))
}

/// Whether it is a `wsgi.py` or an `asgi.py` that defines nothing of its own.
fn starts_django(text: &[u8]) -> bool {
    text.contains_str("DJANGO_SETTINGS_MODULE")
        && regex!(r"(?-u)\bget_[aw]sgi_application\(").is_match(text)
        && !regex!(r"(?m-u)^(async +)?(def|class) ").is_match(text)
}

/// Whether it is in a `settings` package with Django's settings, or is named as they are and lies
/// beside them, as `local_settings.py` does.
fn extends_settings(root: &Path, path: &Path) -> bool {
    let is_named = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.contains("settings")
    };
    let holds_settings = |folder: &Path, depth| {
        let files = walkdir::WalkDir::new(root.join(folder)).max_depth(depth);
        let mut files = files.into_iter().flatten().map(|it| it.into_path());
        files.any(|it| {
            Runtime::Python.runs(&it)
                && (depth > 1 || is_named(&it))
                && is_settings(without_bom(&user_file::head(&it, 1 << 20)))
        })
    };
    let mut folders = path.ancestors().skip(1);
    is_named(path) && path.parent().is_some_and(|it| holds_settings(it, 1))
        || folders.any(|it| it.ends_with("settings") && holds_settings(it, 2))
}
