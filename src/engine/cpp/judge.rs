//! The C++ engine at work in one sandbox: from the judging loop's conclusions to verdicts.

use std::collections::BTreeSet;

use super::build::Placement;
use super::executor::ProgramExecutor;
use super::harness::Harness;
use super::matrix::Listing;
use super::planner::ProgramPlanner;
use super::suite::Suite;
use crate::engine::judging::{Abort, Company, Conclusion, JudgingLoop, LeastTime, Task, row_of};
use crate::engine::{Judge, NoVerdict};
use crate::verdict::{Row, Status, Verdict};

pub(super) struct CppJudge<'a> {
    placements: &'a [Placement],
    suite: &'a Suite,
    judging: JudgingLoop<ProgramPlanner<'a>>,
    executor: ProgramExecutor<'a>,
    /// The programs that have failed since the last control.
    failed: BTreeSet<usize>,
    least_time: &'a LeastTime,
}

impl<'a> CppJudge<'a> {
    pub fn new(
        harness: Harness<'a>,
        placements: &'a [Placement],
        suite: &'a Suite,
        listing: Option<&'a Listing>,
        least_time: &'a LeastTime,
    ) -> Self {
        Self {
            placements,
            suite,
            judging: JudgingLoop::new(ProgramPlanner::new(suite, listing)),
            executor: ProgramExecutor::new(harness, suite, listing),
            failed: BTreeSet::new(),
            least_time,
        }
    }

    fn run(
        &mut self,
        mutant: Option<usize>,
        tests: &[usize],
        wants_row: bool,
    ) -> Result<Conclusion, NoVerdict> {
        let task = Task {
            mutant,
            tests,
            wants_row,
            company: Company::Alone,
        };
        self.judging
            .judge(&task, &mut self.executor)
            .map_err(|abort| match abort {
                Abort::NoVerdict(why) => why,
                _ => unreachable!("the build compiles, and each program has its own time limit"),
            })
    }
}

impl Judge for CppJudge<'_> {
    fn judge(&mut self, mutant: usize) -> Result<Verdict, NoVerdict> {
        let (reach, doubt, hazard) = match &self.placements[mutant] {
            Placement::Decided(verdict) => return Ok(verdict.clone()),
            Placement::BuiltAlone(reason) => return Err(NoVerdict::Declined((*reason).into())),
            Placement::Switched {
                reach,
                doubt,
                hazard,
            } => (*reach, *doubt, *hazard),
        };
        let suite = self.suite;
        let mut verdict = Verdict::new(Status::NoCoverage);
        if suite.whole.reached.contains(&reach) {
            if let Some(reason) = hazard {
                return Err(NoVerdict::Declined(reason.into()));
            }
            let mut programs = Vec::from_iter(0..suite.programs.len());
            programs.retain(|&it| suite.programs[it].usual.reached.contains(&reach));
            let conclusion = self.run(Some(mutant), &programs, false)?;
            let times = programs
                .iter()
                .flat_map(|&it| suite.programs[it].test_times(reach));
            (self.least_time).add(conclusion != Conclusion::Passed, None, times);
            if let Conclusion::Failed(failure) = conclusion {
                self.failed.extend(failure.test);
                let verdict = failure.verdict(self.executor.harness.sandbox);
                if !self.executor.harness.context.wants_rows() {
                    return Ok(verdict);
                }
                return Ok(
                    verdict.with_row(match self.run(Some(mutant), &programs, true)? {
                        Conclusion::Row(failures) => row_of(&failures),
                        _ => Row::default(),
                    }),
                );
            }
            verdict.status = Status::Survived;
            verdict.covered_by = Some(suite.covering(reach));
        }
        doubt.map_or(Ok(verdict), |it| Err(NoVerdict::Declined(it.into())))
    }

    fn control(&mut self) -> Result<bool, NoVerdict> {
        let programs = Vec::from_iter(std::mem::take(&mut self.failed));
        match self.run(None, &programs, false) {
            Ok(conclusion) => Ok(conclusion == Conclusion::Passed),
            Err(NoVerdict::Declined(_)) => Ok(false),
            Err(other) => Err(other),
        }
    }
}
