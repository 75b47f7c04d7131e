//! Django's runner and pytest-django, on SQLite and on a PostgreSQL that the tests start.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Output, Project, Report, eventually, program, tools};

const MANAGE: &str = "python3 manage.py test";
const PYTEST: &str = "python3 -m pytest --ds shop.settings";
const NOBODY: u32 = 65534;

fn shop(database: Value) -> Project {
    let project = Project::copy_of("tests/fixtures/django").with_tools("django");
    project.env("DATABASE", database.to_string())
}

#[track_caller]
fn check(project: &Project, command: &str, engine: &str, jobs: &str) -> Report {
    let report = project.run(&["--test", command, "--jobs", jobs]);
    report.assert_marks(project);
    report.assert_judged_by(engine);
    assert!(!report.notes.contains("jobs: 1"), "{}", report.notes);
    report
}

/// A server on a socket of its own, with the user's database and the one that `--keepdb` kept.
struct Postgres {
    server: Child,
    programs: PathBuf,
    folder: TempDir,
}

impl Postgres {
    fn start() -> Self {
        let (programs, folder) = (tools("postgresql").join("bin"), TempDir::new().unwrap());
        // It refuses to run as root.
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        let command = |name: &str| {
            let mut command = Command::new(programs.join(name));
            command.current_dir(folder.path()).args(["-D", "data"]);
            if is_root {
                chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let options = ["--no-sync", "-A", "trust", "-U", "shop", "-E", "UTF8"];
        Output::from(command("initdb").args(options).output().unwrap()).success();
        let mut server = command("postgres");
        server.args(["-F", "-h", "", "-k"]).arg(folder.path());
        let server = server.stderr(Stdio::null()).spawn().unwrap();
        let postgres = Self {
            server,
            programs,
            folder,
        };
        eventually(|| postgres.try_sql("postgres", "SELECT 1").code == Some(0));
        for name in ["shop", "test_shop"] {
            postgres.sql("postgres", &format!("CREATE DATABASE {name}"));
            postgres.sql(name, "CREATE TABLE own AS SELECT 'kept' AS note");
        }
        postgres
    }

    fn try_sql(&self, database: &str, statement: &str) -> Output {
        let mut psql = Command::new(self.programs.join("psql"));
        psql.args(["-XAtq", "-U", "shop", "-d", database, "-c", statement, "-h"]);
        psql.arg(self.folder.path()).output().unwrap().into()
    }

    fn sql(&self, database: &str, statement: &str) -> String {
        self.try_sql(database, statement).success().stdout
    }

    fn shop(&self) -> Project {
        let (engine, host) = ("django.db.backends.postgresql", self.folder.path());
        shop(json!({"ENGINE": engine, "NAME": "shop", "USER": "shop", "HOST": host}))
    }

    fn databases(&self) -> String {
        let all = "SELECT datname FROM pg_database WHERE NOT datistemplate ORDER BY 1";
        self.sql("postgres", all)
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.databases(), "postgres\nshop\ntest_shop\n");
        let tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'";
        for name in ["shop", "test_shop"] {
            assert_eq!(self.sql(name, tables), "own\n");
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        signal(&self.server, "-QUIT");
        let _ = self.server.wait();
    }
}

fn signal(process: &Child, name: &str) {
    let line = format!("kill {name} {}", process.id());
    let _ = Command::new("sh").args(["-c", &line]).status();
}

#[test]
#[ignore = "full tier"]
fn each_mutant_meets_a_fresh_sqlite_database() {
    let report = check(
        &shop(json!({})),
        "./manage.py test --parallel 2",
        "django",
        "1",
    );
    let killer = json!("loans.test_loans.Committed.test_1_lend");
    assert!(
        report
            .mutants()
            .iter()
            .any(|it| it["killed_by"][0] == killer)
    );
    let project = shop(json!({"TEST": {"NAME": "test.sqlite3"}}));
    let by_module = "python3 -m django test loans --settings shop.settings --keepdb";
    check(&project, by_module, "django", "1");
    check(&project, PYTEST, "pytest", "1");
    assert!(!project.path("test.sqlite3").exists() && !project.path("db.sqlite3").exists());
}

#[test]
#[ignore = "full tier"]
fn workers_and_real_runs_have_their_own_databases_on_postgresql() {
    let postgres = Postgres::start();
    let project = postgres.shop();
    let warm = check(&project, &format!("{MANAGE} --keepdb"), "django", "2");
    let script = "import os\nfrom django.core.management import execute_from_command_line\n\
        os.environ['DJANGO_SETTINGS_MODULE'] = 'shop.settings'\n\
        execute_from_command_line(['', 'test', '--parallel', '2'])\n";
    project.write("runtests.py", script);
    let plain = [
        "--test",
        "python3 runtests.py",
        "--engine",
        "plain",
        "--jobs",
        "2",
    ];
    warm.assert_agrees_with(&project.run(&plain));
    check(&project, PYTEST, "pytest", "2");
    postgres.assert_untouched();
}

#[test]
#[ignore = "full tier"]
fn an_ended_run_leaves_no_database() {
    let postgres = Postgres::start();
    let waits = "from django.test import TestCase\nfrom django.db import connection\n\
        class T(TestCase):\n    def test(self): connection.cursor().execute('SELECT pg_sleep(99)')\n";
    let project = postgres.shop().file("loans/test_waits.py", waits);
    let sleepers = "SELECT datname FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    for ending in ["-KILL", "-INT"] {
        let before = postgres.databases();
        let mut run = project.command(program());
        run.args(["run", "--test", MANAGE, "--jobs", "1"]);
        let mut run = run.stderr(Stdio::null()).spawn().unwrap();
        eventually(|| (postgres.sql("postgres", sleepers).lines()).any(|it| !before.contains(it)));
        signal(&run, ending);
        run.wait().unwrap();
    }
    postgres.assert_untouched();
}

#[test]
#[ignore = "full tier"]
fn a_server_that_is_down_is_named_as_the_cause() {
    let host = TempDir::new().unwrap();
    let engine = "django.db.backends.postgresql";
    let project = shop(json!({"ENGINE": engine, "NAME": "shop", "HOST": host.path()}));
    let said = project.mutgrade(&["run", "--jobs", "1"]).stderr;
    assert!(
        said.contains("manage.py test") && said.contains("server does not answer"),
        "{said}"
    );
}

#[test]
#[ignore = "full tier"]
fn migrations_run_once_unless_they_use_the_project() {
    let project = shop(json!({}));
    let (file, log) = ("loans/migrations/0001_initial.py", project.outside("log"));
    let original = String::from_utf8(project.read(file)).unwrap();
    // The worker would not skip a migration that it saw write a file.
    let logging = format!(
        "    if 'mutgrade_worker' in sys.modules:\n        \
         libc.close(libc.creat(({log:?} + str(os.getpid())).encode(), 0o600))\n    apps.get"
    );
    let header = "import ctypes, os, sys\nlibc = ctypes.CDLL(None)\n";
    project.write(
        file,
        header.to_owned() + &original.replace("    apps.get", &logging),
    );
    check(&project, MANAGE, "django", "1");
    assert_eq!(project.outside("").read_dir().unwrap().count(), 1);

    let models = String::from_utf8(project.read("loans/models.py")).unwrap();
    project.write(
        "loans/models.py",
        models + "FIRST = 0 + 1  # trap: + => - is killed\n",
    );
    let using = original.replace("days=1", "days=FIRST");
    project.write(file, format!("from loans.models import FIRST\n{using}"));
    check(&project, MANAGE, "django", "1");
}

#[test]
#[ignore = "full tier"]
fn a_script_or_a_runner_of_the_projects_is_served_or_refused() {
    let script = "import os, sys, django\nfrom shop.runners import Prepares\n\
        os.environ['DJANGO_SETTINGS_MODULE'] = 'shop.settings'\ndjango.setup()\n\
        sys.exit(Prepares(exclude_tags=['commits']).run_tests(['loans']))\n";
    let prepared = "import os, unittest\nclass T(unittest.TestCase):\n    \
        def test(self): os.environ['PREPARED']\n";
    let project = (shop(json!({})).file("runtests.py", script)).file("loans/test_own.py", prepared);
    let report = project.run(&["--test", "python3 runtests.py", "--jobs", "1"]);
    report.assert_judged_by("django");
    assert_eq!(
        (report.count("killed"), report.count("no-coverage")),
        (2, 3)
    );
    for (runner, reason) in [
        ("Forgives", "passes though a test fails"),
        ("Watches", "Watcher takes part"),
    ] {
        let project = shop(json!({})).env("RUNNER", format!("shop.runners.{runner}"));
        let report = project.run(&[
            "--test",
            &format!("{MANAGE} --exclude-tag commits"),
            "--sample",
            "1",
            "--jobs",
            "1",
        ]);
        assert!(report.notes.contains(reason), "{}", report.notes);
    }
}
