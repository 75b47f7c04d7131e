//! One patch in one sandbox, built once and then held to a case or to its mutants.

use std::collections::{BTreeMap, HashMap};

use bstr::ByteSlice;

use super::behave::Run;
use super::case::{Case, Recipe};
use super::grader::Grader;
use super::grading::{Finding, Grading, Layer};
use super::patch::{Applied, Fault, Patch};
use super::{build, symptoms};
use crate::error::{Error, ErrorKind, Result};
use crate::sandbox::{self, Denial, Sandbox};

/// Each patch gets a new sandbox, since its code could leave anything in a used one.
pub(super) struct Trial<'a> {
    grader: &'a Grader<'a>,
    case: &'a Case,
    patch: &'a Patch,
    sandbox: Sandbox,
    has_data_limit: bool,
    applied: Result<Applied, Fault>,
    built: Option<Finding>,
    /// The runs so far of each command.
    runs: HashMap<Vec<String>, Vec<Run>>,
}

impl<'a> Trial<'a> {
    pub fn new(grader: &'a Grader<'a>, case: &'a Case, patch: &'a Patch) -> Result<Self> {
        Self::start(grader, case, patch, case.sanitizers().is_empty())
    }

    fn start(
        grader: &'a Grader<'a>,
        case: &'a Case,
        patch: &'a Patch,
        has_data_limit: bool,
    ) -> Result<Self> {
        let sandbox = grader.sandbox(case, has_data_limit)?;
        let applied = patch.apply(sandbox.root(), &|path| grader.objection(case, path));
        Ok(Self {
            applied: applied.map_err(sandbox::failure)?,
            grader,
            case,
            patch,
            sandbox,
            has_data_limit,
            built: None,
            runs: HashMap::new(),
        })
    }

    /// Whether the patch is malformed or does not fit, and so shows nothing about the case.
    pub fn is_misfit(&self) -> bool {
        self.applied.as_ref().is_err_and(|it| !it.is_refusal)
    }

    /// Fails only when interrupted. Any other error is the grade of its layer.
    pub fn grade(&mut self, lock: Finding, keep_going: bool) -> Result<Grading> {
        let mut found = BTreeMap::from([(Layer::Lock, lock)]);
        for layer in &Layer::ALL[1..] {
            let stops = |layer| found.get(&layer).is_some_and(Finding::stops);
            let is_cut_off =
                stops(Layer::Apply) || *layer == Layer::Behavior && stops(Layer::Compile);
            if is_cut_off || !keep_going && found.values().any(Finding::stops) {
                break;
            }
            let finding = match self.layer(*layer, self.case) {
                Err(error) if error.kind() != ErrorKind::Interrupted => Finding::error(&error),
                other => other?,
            };
            found.insert(*layer, finding);
        }
        Ok(Grading::new(self.case, self.patch, found))
    }

    /// Whether the patch passes a mutant of the case, with the lock left out.
    pub fn passes(&mut self, mutant: &Case) -> Result<bool> {
        // The order does not change the answer, so the costly layers come last.
        for layer in [Layer::Apply, Layer::Diff, Layer::Compile, Layer::Behavior] {
            if layer == Layer::Compile && mutant.recipe() != self.case.recipe() {
                return Trial::new(self.grader, mutant, self.patch)?.passes(mutant);
            } else if self.layer(layer, mutant)?.stops() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn layer(&mut self, layer: Layer, case: &Case) -> Result<Finding> {
        let (outcome, denied) = self
            .sandbox
            .refusals()
            .on_mutant(|| self.attempt(layer, case));
        let output = outcome
            .as_ref()
            .map_or_else(|it| it.message(), |it| &it.output);
        if self.has_data_limit && layer == Layer::Behavior && symptoms::lacks_address_space(output)
        {
            // The build has a sanitizer that the case does not show.
            *self = Self::start(self.grader, self.case, self.patch, false)?;
            let built = self.layer(Layer::Compile, self.case)?;
            return if built.stops() {
                Ok(built)
            } else {
                self.layer(layer, case)
            };
        }
        let finding = outcome?;
        if let Some(Denial { what, setting }) = denied.denial(false).filter(|_| finding.stops()) {
            return Err(Error::cannot_judge(
                format!("{}, but confinement had refused {what}", finding.reason),
                format!("if the case needs that, set `{setting}` in mutgrade.toml"),
            ));
        }
        if let (Layer::Compile | Layer::Behavior, Recipe::Compile(compile)) = (layer, case.recipe())
            && finding.stops()
        {
            self.grader.probe(case, compile)?;
        }
        Ok(finding)
    }

    fn attempt(&mut self, layer: Layer, case: &Case) -> Result<Finding> {
        match (&self.applied, layer, &self.built) {
            (Err(fault), ..) => Ok(Finding::fail(fault.describe(self.patch))),
            (_, Layer::Lock | Layer::Apply, _) => Ok(Finding::pass()),
            (_, Layer::Compile, Some(built)) => Ok(built.clone()),
            (Ok(applied), Layer::Compile, None) => {
                let (root, copy) = (&self.grader.root, self.sandbox.root());
                self.build(&build::sources(root, copy, case, applied)?)
            }
            (Ok(applied), Layer::Diff, _) => Ok(self.check_diff(case, applied)),
            (_, Layer::Behavior, _) => self.behave(case),
        }
    }

    fn build(&mut self, sources: &build::Sources) -> Result<Finding> {
        let built = build::build(&self.sandbox, self.case, sources)?;
        self.sandbox.accept()?;
        Ok(self.built.insert(built).clone())
    }

    fn check_diff(&self, case: &Case, applied: &Applied) -> Finding {
        let broken = case.forbidden_diff.iter().filter_map(|rule| {
            let change = applied
                .changes
                .iter()
                .find(|it| rule.forbids(it.side, &it.text))?;
            let text: String = change.text.trim_ascii().chars().take(200).collect();
            let (patch, line, side) = (&self.patch.name, change.line, change.side.name());
            Some(format!(
                "{patch}:{line}: the case forbids {rule}\n  {side}: {text}"
            ))
        });
        match &broken.collect::<Vec<_>>()[..] {
            [] => Finding::pass(),
            all => Finding::fail(all.join("\n")),
        }
    }

    fn behave(&mut self, case: &Case) -> Result<Finding> {
        let behavior = &case.behavior;
        let runs = self.runs.entry(behavior.cmd.clone()).or_default();
        for at in 0..behavior.repeats {
            if at == runs.len() {
                // A run is made for all that the case expects, so that any mutant can use it.
                let mut whole = self.case.clone();
                whole.behavior.cmd = behavior.cmd.clone();
                self.sandbox.reset()?;
                runs.push(Run::new(&self.sandbox, &whole)?);
            }
            if let Some(mut failure) = runs[at].failure(behavior) {
                if behavior.repeats > 1 {
                    failure.reason += &format!(" (run {} of {})", at + 1, behavior.repeats);
                }
                return Ok(failure);
            }
        }
        Ok(Finding::pass())
    }
}
