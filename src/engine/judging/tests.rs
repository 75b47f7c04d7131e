//! The loop's own rules, with a planner and an executor that follow a script.

use proptest::prelude::*;

use super::*;
use crate::engine::NoVerdict;
use crate::suite::Cause;

/// What one trial does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Behaviour {
    Passes,
    Kills,
    /// It fails on the original too.
    Broken,
    LeavesFiles,
    InDoubt,
}

/// Each trial is named by its stage and its place there, and is its own control.
#[derive(Clone, Debug)]
struct Script(Vec<(Proof, Vec<Behaviour>)>);
type Place = (usize, usize);

impl Planner for Script {
    type Scope = Place;

    fn stage(
        &mut self,
        number: usize,
        _: &Task,
        _: &mut Trials<Place>,
    ) -> Result<Option<Stage<Place>>, Abort> {
        let trial = |at| Trial::new((number, at), false);
        let stage = self.0.get(number);
        Ok(stage.map(|(proof, trials)| Stage::new((0..trials.len()).map(trial), *proof)))
    }

    fn control(&self, trial: &Trial<Place>, _: &TrialResult, _: &Failure) -> Option<Trial<Place>> {
        Some(trial.clone())
    }
}

struct FakeWorker {
    script: Script,
    controls: Vec<Place>,
    has_files: bool,
}

impl Executor<Place> for FakeWorker {
    fn run(&mut self, run: Run<Place>) -> Result<TrialResult, Abort> {
        assert!(!self.has_files, "a trial met the files of another");
        let (stage, at) = run.trial.scope;
        self.controls
            .extend(run.mutant.is_none().then_some((stage, at)));
        let mut result = TrialResult::default();
        match (self.script.0[stage].1[at], run.mutant) {
            (Behaviour::Kills, Some(_)) | (Behaviour::Broken, _) => {
                let (cause, output) = (Cause::Assertion, String::new());
                let kind = FailureKind::Failed { cause, output };
                result
                    .failures
                    .push(Failure::new(kind, Some(at), Vec::new()));
            }
            (Behaviour::LeavesFiles, _) => (result.left_files, self.has_files) = (true, true),
            (Behaviour::InDoubt, _) => result = TrialResult::in_doubt("who knows"),
            _ => {}
        }
        Ok(result)
    }

    fn reset(&mut self) -> Result<(), Abort> {
        self.has_files = false;
        Ok(())
    }
}

/// Whether the mutant survives, or `None` if the script does not show it.
fn expected(script: &Script) -> Option<bool> {
    script.0.iter().find_map(|(proof, trials)| {
        let is_failure = |it: &&Behaviour| matches!(it, Behaviour::Kills | Behaviour::Broken);
        if let Some(first) = trials.iter().find(is_failure) {
            return (*first == Behaviour::Kills).then_some(false);
        }
        let is_proof = match proof {
            Proof::Nothing => false,
            Proof::UnlessLeaked => trials.iter().all(|it| *it == Behaviour::Passes),
            Proof::Complete => !trials.contains(&Behaviour::InDoubt),
        };
        is_proof.then_some(true)
    })
}

fn scripts() -> impl Strategy<Value = Script> {
    use Behaviour::*;
    let proof = prop::sample::select(&[Proof::Nothing, Proof::UnlessLeaked, Proof::Complete][..]);
    let behaviour =
        prop::sample::select(&[Passes, Passes, Kills, Broken, LeavesFiles, InDoubt][..]);
    prop::collection::vec((proof, prop::collection::vec(behaviour, 0..4)), 0..4).prop_map(Script)
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn it_concludes_only_what_is_proved_and_runs_each_control_once(script in scripts()) {
        let mut judging = JudgingLoop::new(script.clone());
        let mut worker = FakeWorker { script, controls: Vec::new(), has_files: false };
        for mutant in 0..2 {
            let task = Task { mutant: Some(mutant), tests: &[], wants_row: false, company: Company::Alone };
            let survives = match judging.judge(&task, &mut worker) {
                Ok(conclusion) => Some(conclusion == Conclusion::Passed),
                Err(Abort::NoVerdict(NoVerdict::Declined(_))) => None,
                Err(_) => panic!("nothing in a script stops the run"),
            };
            prop_assert_eq!(survives, expected(&worker.script));
            prop_assert!(!worker.has_files);
        }
        prop_assert!(worker.controls.is_sorted_by(|a, b| a < b), "{:?}", worker.controls);
    }
}
