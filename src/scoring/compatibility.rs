//! Whether the callers of one version can be answered by another.

use super::Scorer;
use crate::base::listed;

impl Scorer {
    /// Names the inputs that this needs and `live`'s callers may not send, and the outputs that they would miss.
    pub(crate) fn breaks_callers_of(&self, live: &Self) -> Option<String> {
        let mut faults = Vec::new();
        let inputs = self.inputs_not_sent_to(live);
        if !inputs.is_empty() {
            faults.push(format!("it also needs {}", listed(inputs)));
        }
        let given = self.output_names();
        let mut outputs = live.output_names();
        outputs.retain(|name| !given.contains(name));
        if !outputs.is_empty() {
            faults.push(format!("it does not give {}", listed(outputs)));
        }
        (!faults.is_empty()).then(|| faults.join(", and "))
    }

    /// An input is sure to come only if `live` needs one too, and this takes each name that that one goes by.
    fn inputs_not_sent_to(&self, live: &Self) -> Vec<String> {
        let mut folded = String::new();
        let mut is_sent = vec![false; self.inputs.len()];
        let mut lost_names = vec![None; self.inputs.len()];
        for (at, input) in live.inputs.iter().enumerate().filter(|(_, input)| input.is_needed) {
            let Some(own) = self.position(&input.name, &mut folded) else { continue };
            match live.names_of(at).find(|name| self.position(name, &mut folded) != Some(own)) {
                Some(lost) => lost_names[own] = Some(lost),
                None => is_sent[own] = true,
            }
        }
        let mut missing = Vec::new();
        for (at, input) in self.inputs.iter().enumerate().filter(|(at, input)| input.is_needed && !is_sent[*at]) {
            missing.push(match lost_names[at] {
                Some(lost) => format!("{} in place of {lost}", input.name),
                None => input.name.clone(),
            });
        }
        missing
    }

    fn output_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.outputs().into_iter().map(|output| output.name().to_string()).collect();
        if self.require_explanations().is_ok() {
            names.push("reasons".into());
        }
        names
    }
}
