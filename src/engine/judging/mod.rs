//! The one loop by which the fast engines judge a mutant.
//!
//! A [`Planner`] proposes stages of trials, from the cheapest to the whole suite, and an
//! [`Executor`] runs each trial and reports facts. The loop decides what those facts prove:
//!
//! - A failure counts only if its control, the same tests on the original, passes.
//! - A stage that passes shows survival only as far as its [`Proof`] says.
//! - Whatever is in doubt widens the search to the next stage. After the last, the mutant is
//!   declined and goes to `plain`.
//! - The sandbox is reset before any trial that follows one that left files, and at the end.
//!
//! The same loop fills a row of the kill matrix, by going on after a failure, and checks that the
//! original still passes, by running with no mutant.

mod killers;
mod least_time;
mod planner;
mod postponed;
mod trial;

#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

pub(super) use killers::Killers;
pub(super) use least_time::LeastTime;
pub(super) use planner::{Belief, Company, Planner, Proof, Review, Stage, Task};
pub(super) use postponed::Postponed;
pub(super) use trial::{
    Abort, Executor, Failure, FailureKind, ProcessState, Run, Trial, TrialEnd, TrialResult, Trials,
    row_of,
};

/// How often a planner may have one mutant judged anew from its first stage.
const MAX_RESTARTS: usize = 50;

/// What the tests make of a mutant, or of the original.
#[derive(Debug, PartialEq)]
pub(super) enum Conclusion {
    /// The whole test command would pass.
    Passed,
    /// The whole test command would fail with this.
    Failed(Failure),
    /// The row that was asked for. It detects the mutant only if some test in it was not given up.
    Row(Vec<Failure>),
}

/// The loop, with what it and its planner have learned about one worker.
pub(super) struct JudgingLoop<P: Planner> {
    planner: P,
    /// The result of each control so far, since the original does not change.
    controls: HashMap<Trial<P::Scope>, TrialResult>,
}

enum StageEnd {
    Concluded(Conclusion),
    Widen,
    Restart,
}

impl<P: Planner> JudgingLoop<P> {
    pub fn new(planner: P) -> Self {
        let controls = HashMap::new();
        Self { planner, controls }
    }

    /// Carries out the task, and leaves the sandbox reset.
    pub fn judge(
        &mut self,
        task: &Task,
        executor: &mut dyn Executor<P::Scope>,
    ) -> Result<Conclusion, Abort> {
        let mut judgement = Judgement {
            planner: &mut self.planner,
            task,
            trials: Trials::new(executor, &mut self.controls),
            doubt: "the worker could not run the tests".into(),
        };
        let conclusion = judgement.run_stages();
        executor.finish()?;
        conclusion
    }
}

/// The loop at work on one task.
struct Judgement<'a, P: Planner> {
    planner: &'a mut P,
    task: &'a Task<'a>,
    trials: Trials<'a, P::Scope>,
    /// The last reason for which a trial could not be believed.
    doubt: String,
}

impl<P: Planner> Judgement<'_, P> {
    fn run_stages(&mut self) -> Result<Conclusion, Abort> {
        for _ in 0..MAX_RESTARTS {
            for number in 0.. {
                let Some(stage) = self.planner.stage(number, self.task, &mut self.trials)? else {
                    return Err(Abort::declined(&self.doubt));
                };
                match self.run_stage(stage)? {
                    StageEnd::Concluded(conclusion) => return Ok(conclusion),
                    StageEnd::Widen => {}
                    StageEnd::Restart => break,
                }
            }
            self.trials.reset()?;
        }
        Err(Abort::declined("its tests keep changing files"))
    }

    fn run_stage(&mut self, stage: Stage<P::Scope>) -> Result<StageEnd, Abort> {
        let task = self.task;
        let mut queue = VecDeque::from(stage.trials);
        let mut row: Vec<Failure> = Vec::new();
        let mut is_conclusive = stage.proof != Proof::Nothing;
        let (mut was_cut_short, mut spent) = (false, Duration::ZERO);
        while let Some(trial) = queue.pop_front() {
            let started = Instant::now();
            let mut result = self.trials.run(Run {
                trial: &trial,
                mutant: task.mutant,
                is_hurried: row.iter().any(Failure::is_timeout),
                spent,
            })?;
            let elapsed = started.elapsed();
            if result.ending == TrialEnd::Equivalent {
                return Ok(StageEnd::Concluded(Conclusion::Passed));
            }
            match (self.planner).review(task, &trial, &mut result, &mut self.trials)? {
                Review::Accept => spent += elapsed,
                Review::Instead(other) => {
                    queue.push_front(other);
                    continue;
                }
                Review::Widen => return Ok(StageEnd::Widen),
                Review::Restart => return Ok(StageEnd::Restart),
            }
            if let Some(reason) = result.doubt(trial.keep_going) {
                // Another trial of this stage may still kill the mutant.
                (self.doubt, is_conclusive) = (reason.to_owned(), false);
                continue;
            }
            is_conclusive &= stage.proof == Proof::Complete || !result.has_leaked();
            was_cut_short |= result.ending != TrialEnd::Finished;
            for failure in &result.failures {
                match self.belief(&trial, &result, failure)? {
                    Belief::Believe if task.wants_row => row.push(failure.clone()),
                    Belief::Believe if !failure.is_given_up() => {
                        return Ok(StageEnd::Concluded(Conclusion::Failed(failure.clone())));
                    }
                    Belief::Unknown if task.wants_row => row.push(failure.clone().given_up()),
                    Belief::Restart => return Ok(StageEnd::Restart),
                    _ => return Ok(StageEnd::Widen),
                }
            }
            let planned = queue.len();
            row.extend(self.planner.follow_up(task, &trial, &result, &mut queue)?);
            if queue.len() > planned {
                spent = Duration::ZERO;
            }
        }
        Ok(match is_conclusive {
            false => StageEnd::Widen,
            // Tests that were resumed in a new process have not passed together.
            true if row.is_empty() && !was_cut_short => StageEnd::Concluded(Conclusion::Passed),
            true => StageEnd::Concluded(Conclusion::Row(row)),
        })
    }

    /// Whether the mutant is to blame for a failure.
    fn belief(
        &mut self,
        trial: &Trial<P::Scope>,
        result: &TrialResult,
        failure: &Failure,
    ) -> Result<Belief, Abort> {
        if self.task.mutant.is_none() {
            // The original may only lack the tests that were left out.
            return Ok(Belief::Widen);
        }
        let Some(control) = self.planner.control(trial, result, failure) else {
            return Ok(Belief::Believe);
        };
        let passes = self.trials.control(&control)?.clears(&control, failure);
        if !passes {
            self.doubt = "the unmutated tests do not pass in the worker".into();
        }
        Ok(self.planner.after_control(&control, passes))
    }
}
