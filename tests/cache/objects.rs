//! gcc's objects are kept between runs, and only where the compiler would make the same.

use std::collections::BTreeSet;
use std::ffi::OsString;

use crate::support::Project;

fn objects(project: &Project) -> BTreeSet<OsString> {
    let entries = project.path(".mutgrade/objects").read_dir().unwrap();
    entries.map(|it| it.unwrap().file_name()).collect()
}

#[test]
fn only_what_has_changed_is_compiled_again() {
    let settings = "mutate = ['age.c']\noperators = ['relational-flip']\njobs = 1\ntest = './a.out'\n\
                    build = 'gcc -g -c age.c && gcc -g -c main.c && gcc age.o main.o'";
    let main = "#include \"edge.h\"\nint adult(int);\nint main(void) { return !adult(EDGE + 13) || adult(EDGE); }\n";
    let source = "int adult(int age) { return age > 17; }\nint old(int age) { return age > 64; }\n";
    let project = Project::empty().cached().file("mutgrade.toml", settings);
    let project = project
        .file("main.c", main)
        .file("edge.h", "#define EDGE 17\n")
        .file("age.c", source);
    assert_eq!(project.run(&[]).count("killed"), 2);
    let first = objects(&project);

    project.write("age.c", source.replace("64", "66"));
    assert_eq!(project.run(&[]).count("killed"), 2);
    // Those of main.c, with warnings and without.
    assert_eq!(objects(&project).intersection(&first).count(), 2);

    project.write("edge.h", "#define EDGE 16\n");
    assert_eq!(project.run(&[]).count("killed"), 1);

    for name in objects(&project) {
        std::fs::write(project.path(".mutgrade/objects").join(name), [7; 99]).unwrap();
    }
    project.write("age.c", source);
    assert_eq!(project.run(&[]).count("killed"), 1);
}
