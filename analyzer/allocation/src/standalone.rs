//! Standalone and local mode, which count and enforce almost nothing.

use crate::inputs::Inputs;
use crate::size::counted;
use crate::{Aspect, Container, Deployment, Manager, NoteKind, Role};

pub(crate) fn grant(inputs: &mut Inputs, deployment: &Deployment, containers: &mut [Container]) {
    let text = match deployment.manager {
        Manager::Local => "Local mode runs tasks in the driver's JVM, in no container.",
        _ => "A standalone worker counts only the heap, and uses no container.",
    };
    let text = format!("{text} The overhead shown is what YARN or Kubernetes would add.");
    inputs.note(NoteKind::Fact, text);
    for container in containers {
        container.requested_mib = container.heap_mib;
        container.granted_mib = container.heap_mib;
        if !container.placed {
            continue;
        }
        let size = format!("{} MiB and {}", container.heap_mib, counted(container.cores, "core"));
        container.show(Aspect::Grants, format!("{size} of a worker's count"));
        container.show(Aspect::Displays, format!("{size} on the master's page"));
        container.show(Aspect::Enforces, "nothing but the JVM's own heap limit");
        let too_large = inputs.node_memory_mib().is_some_and(|mib| mib < container.heap_mib)
            || inputs.node_cores().is_some_and(|cores| cores < f64::from(container.cores));
        if too_large {
            let name = if container.role == Role::Driver { "The driver" } else { "An executor" };
            inputs.note(
                NoteKind::Risk,
                format!("{name} of {size} fits no worker, and waits for ever."),
            );
        }
    }
}
