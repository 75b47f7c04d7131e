//! The wheel's `Scorer`.

use super::{HEAD, LATE, loans};
use crate::support::{program, repository};

const SCRIPT: &str = r#"
import pickle, sys
from mutgrade import Scorer, ScorerError

code = sys.argv[1]
answer = f"<think>```python\ndraft\n```</think>Here:\n```python\n{code}def test_wrong(): assert 0\n```\nRun:\n```bash\npytest\n```"
with pickle.loads(pickle.dumps(Scorer(test_file="test_model.py"))) as scorer:
    first, second = scorer.score([{"test_a.py": code}, {"loans.py": ""}])
    print(first.score, first.adds, len(first.detected), second.status)
    print(scorer(prompts=["", ""], completions=[[{"role": "assistant", "content": answer}], ""]))
try:
    Scorer(".", ["missing.py"]).score([{}])
except ScorerError as error:
    print("missing.py" in str(error))
"#;

#[test]
fn it_scores_files_and_rewards_answers_in_order() {
    let project = loans();
    std::fs::create_dir(project.outside("bin")).unwrap();
    std::os::unix::fs::symlink(program(), project.outside("bin/mutgrade")).unwrap();
    let (bin, package) = (project.outside("bin"), repository().join("python"));
    let project = (project
        .env("SCRIPT", SCRIPT)
        .env("CODE", format!("{HEAD}{LATE}")))
    .env("BIN", bin)
    .env("PYTHONPATH", package);
    let output = project.shell(r#"PATH="$BIN:$PATH" python3 -B -c "$SCRIPT" "$CODE""#);
    assert_eq!(
        output.success().stdout,
        "50.0 3 3 refused\n[0.25, 0.0]\nTrue\n"
    );
}
