//! A mutant reaches the tests' own servers and those that the original uses, and no others.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::{ENGINES, assert_refusals};
use crate::support::Project;

/// A server that the tests did not start.
struct Server(TcpListener);

impl Server {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    /// A line of Python that connects to it.
    fn call(&self) -> String {
        format!("socket().connect(('127.0.0.1', {}))", self.port())
    }

    /// How many connections have come since the last look.
    fn visits(&self) -> usize {
        self.0.set_nonblocking(true).unwrap();
        self.0.incoming().map_while(Result::ok).count()
    }
}

#[test]
fn no_kind_of_call_reaches_a_port_that_the_original_does_not() {
    let (tcp, udp) = (Server::new(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let usual = format!(
        "T, U = {}, ('127.0.0.1', {})\ndef udp(): return socket(type=SOCK_DGRAM)",
        tcp.port(),
        udp.local_addr().unwrap().port()
    );
    let setting = format!("`allow_connect = [\"127.0.0.1:{}\"]`", tcp.port());
    let (connection, packet) = (Some(&*setting), Some("a packet to 127.0.0.1:"));
    let mut lines = vec![
        ("socket().connect(('127.0.0.1', T))", connection),
        ("socket().connect(('0.0.0.0', T))", connection),
        (
            "socket().sendto(b'x', MSG_FASTOPEN, ('127.0.0.1', T))",
            connection,
        ),
        (
            "subprocess.run(['bash', '-c', f'echo >/dev/tcp/127.0.0.1/{T}'])",
            connection,
        ),
        ("udp().connect(('127.0.0.1', 0))", None),
        ("udp().sendto(b'x', U)", packet),
        ("udp().sendmsg([b'x'], [], 0, U)", packet),
        ("s = udp(); s.connect(U); s.send(b'x')", packet),
    ];
    // A machine may lack IPv6.
    let six = TcpListener::bind("[::1]:0").map(Server).ok();
    let call = |it: &Server| format!("socket(AF_INET6).connect(('::1', {}))", it.port());
    let call = six.as_ref().map(call);
    if let Some(call) = &call {
        lines.push((call, Some("a connection to [::1]:")));
        lines.push((
            "socket(AF_INET6).connect(('::ffff:127.0.0.1', T))",
            connection,
        ));
    }
    assert_refusals(&Project::python(&[]), &usual, &lines);
    udp.set_nonblocking(true).unwrap();
    assert!(udp.recv(&mut [0]).is_err());
    assert_eq!((tcp.visits(), six.map_or(0, |it| it.visits())), (0, 0));
}

#[test]
fn a_unix_socket_is_kept_from_a_mutant_even_in_a_folder_that_it_may_write() {
    let project = Project::python(&[]);
    let (path, log) = (project.outside("db"), project.outside("log"));
    let name = format!("mutgrade-test-{}", std::process::id());
    let servers = [
        UnixListener::bind(&path).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
    ];
    let datagrams = UnixDatagram::bind(&log).unwrap();
    let usual = format!(
        "P, L, N = {path:?}, {log:?}, '\\0{name}'\n\
         def own(at): s = socket(AF_UNIX); s.bind(at); s.listen(); socket(AF_UNIX).connect(at)"
    );
    let lines = [
        ("socket(AF_UNIX).connect(P)", Some("outside/db\"]")),
        (
            "os.symlink(P, 'link'); socket(AF_UNIX).connect('link')",
            Some("outside/db\"]"),
        ),
        (
            "socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', L)",
            Some("outside/log\"]"),
        ),
        (
            "socket(AF_UNIX).connect(N)",
            Some("allow_connect = [\"@mutgrade-test"),
        ),
        (
            "own('here'); own(P + str(os.getpid())); own(N + str(os.getpid()))",
            None,
        ),
        ("socket(AF_UNIX).connect(P + '-missing')", None),
        ("socket(AF_UNIX).connect(N + '-missing')", None),
    ];
    assert_refusals(&project, &usual, &lines);
    for server in servers {
        server.set_nonblocking(true).unwrap();
        assert!(server.accept().is_err());
    }
    datagrams.set_nonblocking(true).unwrap();
    assert!(datagrams.recv(&mut [0]).is_err());
}

#[test]
fn a_mutant_may_use_its_own_servers_and_find_a_port_closed() {
    let usual = "CHILD = 'from socket import *; s = create_server((\"127.0.0.1\", 0)); \
                 print(s.getsockname()[1], flush=True); s.accept()'\n\
                 def udp(): s = socket(type=SOCK_DGRAM); s.settimeout(9); return s\n\
                 FROM_SETUP = create_server(('127.0.0.1', 0))";
    let lines = [
        "create_connection(FROM_SETUP.getsockname())",
        "s = create_server(('127.0.0.1', 0)); create_connection(('localhost', s.getsockname()[1]))",
        "p = subprocess.Popen([sys.executable, '-c', CHILD], stdout=-1, start_new_session=True); \
         create_connection(('127.0.0.1', int(p.stdout.readline()))); p.wait()",
        "a, b = udp(), udp(); a.bind(('127.0.0.1', 0)); b.sendto(b'x', a.getsockname()); \
         a.sendto(b'y', a.recvfrom(1)[1]); b.recv(1)",
        "s = socket(); s.bind(('127.0.0.1', 0)); create_connection(s.getsockname()); assert False",
    ];
    assert_refusals(&Project::python(&[]), usual, &lines.map(|it| (it, None)));
}

#[test]
fn a_database_that_the_original_uses_serves_the_mutants_too() {
    for engine in ENGINES {
        let database = Server::new();
        let project = Project::python(&["from socket import socket", &database.call()]);
        project.run(&engine).assert_split(1, 1);
        assert!(database.visits() > 2);
    }
}

#[test]
fn the_setting_in_the_message_gives_the_mutant_its_verdict() {
    let server = Server::new();
    let call = format!("if adult(17): {}", server.call());
    let project = Project::python(&["from socket import socket", &call]);
    let report = project.run(&[]);
    assert_eq!((report.count("error"), server.visits()), (1, 0));
    let reason = &report.mutant(&project, "age.py", ">", ">=")["reason"];
    let setting = reason.as_str().unwrap().split('`').nth(1).unwrap();
    project.configured(setting).run(&[]).assert_split(1, 1);
    assert!(server.visits() > 0);
}

#[test]
fn an_entry_that_is_no_address_is_reported_with_its_line() {
    for entry in [
        "5432",
        "localhost",
        "http://localhost:80",
        "127.0.0.0/8",
        "::1:80",
        "a:70000",
    ] {
        let project = Project::javascript().configured(&format!("allow_connect = ['{entry}']"));
        (project.mutgrade(&["list"])).exits(2, &["mutgrade.toml", "2", entry, "HOST:PORT"]);
    }
}

/// The request outlives the test, so in a warm worker it falls to a control or to the next mutant.
#[test]
fn a_request_that_a_mutant_leaves_for_later_is_refused_and_is_no_other_mutants_fault() {
    let server = Server::new();
    let source = format!(
        "const send = () => require('node:net').connect({}, '127.0.0.1').on('error', () => {{}});\n\
         exports.note = (age) => {{\n  if (age > 30) setTimeout(send, 30);\n}};\n\
         exports.adult = (age) => {{\n  return age > 17;\n}};\n",
        server.port()
    );
    let test = "const { adult, note } = require('./age.js');\nconst test = require('node:test');\n\
                test('is adult', async () => {\n\
                  await new Promise((done) => setTimeout(done, 60));\n\
                  require('node:assert').ok(adult(30));\n\
                });\ntest('notes', () => note(30));\n";
    let project = (Project::javascript().file("age.js", source)).file("age.test.js", test);
    let report = project.run(&["--jobs", "1"]);
    let status = |old, new| &report.mutant(&project, "age.js", old, new)["status"];
    assert_eq!(status("> 17", ">= 17"), "survived");
    assert_eq!(status("> 17", "< 17"), "killed");
    assert_eq!(server.visits(), 0);
}

#[test]
fn a_mutant_that_meets_another_workers_server_is_judged_again_alone() {
    // Each mutant that runs beside another calls the other's port. Alone, it finds that port closed.
    let project = Project::python(&[
        "import glob, socket, time",
        "if 'MUTANT' in open('age.py').read():",
        "    server, ports = socket.create_server(('127.0.0.1', 0)), os.environ['PORTS']",
        "    open(f'{ports}/{server.getsockname()[1]}', 'w').close()",
        "    for _ in range(200): time.sleep(0.01 * (len(os.listdir(ports)) < 2))",
        "    for port in os.listdir(ports):",
        "        try: socket.create_connection(('127.0.0.1', int(port)))",
        "        except ConnectionRefusedError: pass",
        "    time.sleep(0.1)",
    ]);
    let ports = project.outside("");
    let project = project
        .env("PORTS", ports)
        .configured("engine = 'plain'\njobs = 2");
    let lines = [1, 2, 3].map(|it| (format!("MUTANT = {it}"), None));
    assert_refusals(&project, "", &lines);
}

#[test]
fn a_graded_patch_reaches_only_what_is_allowed() {
    let server = Server::new();
    let case = r#"{"id": "calls", "source_files": ["age.py"],
                   "behavior": {"cmd": ["python3", "age.py"], "expect_exit": 0}}"#;
    let patch = format!(
        "--- a/age.py\n+++ b/age.py\n@@ -1 +1,2 @@\n from socket import socket\n+{}\n",
        server.call()
    );
    let project = Project::python(&[])
        .file("age.py", "from socket import socket\n")
        .file("case.json", case)
        .file("calls.diff", patch);
    let grade = ["grade", "--no-lock", "case.json", "calls.diff"];
    let refused = project.mutgrade(&grade).exits(3, &[]);
    assert!(refused.stdout.contains("allow_connect"), "{refused:?}");
    assert_eq!(server.visits(), 0);
    let project = project.configured("allow_connect = ['localhost:*']");
    project.mutgrade(&grade).success();
    assert_eq!(server.visits(), 1);
}
