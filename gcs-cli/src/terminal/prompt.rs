//! Asking the person at the terminal about one call.

use std::io::Write;

use gcs_capability::connector::blocking;
use gcs_capability::{Answer, ApprovalRequest, Approver, Lasting, Result, async_trait};

use super::plan;

pub(crate) struct Prompt {
    pub(crate) person: String,
}

#[async_trait]
impl Approver for Prompt {
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>> {
        let plan = plan::approval(request);
        let person = self.person.clone();
        blocking(move || Ok(converse(&plan, person).ok().flatten())).await
    }
}

/// `None` for "later", which is also what the end of input means.
fn converse(plan: &str, person: String) -> std::io::Result<Option<Answer>> {
    let mut stderr = anstream::stderr();
    writeln!(stderr, "{plan}\n")?;
    discard_typed()?;
    loop {
        write!(stderr, "Allow it? [y]es, once; for this [s]ession; [a]lways; [n]o; [l]ater: ")?;
        stderr.flush()?;
        let mut line = String::new();
        if std::io::stdin().read_line(&mut line)? == 0 {
            return writeln!(stderr).map(|()| None);
        }
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(Some(Answer::allow(person))),
            "s" | "session" => return Ok(Some(Answer::allow(person).lasting(Lasting::Session))),
            "a" | "always" => return Ok(Some(Answer::allow(person).lasting(Lasting::Always))),
            "n" | "no" => return Ok(Some(Answer::deny(person))),
            "l" | "later" => return Ok(None),
            _ => {}
        }
    }
}

/// Whether the person answers yes.
pub(crate) async fn confirm(question: &'static str) -> bool {
    let asking = move || {
        discard_typed()?;
        write!(anstream::stderr(), "{question} [y/N] ")?;
        let mut line = String::new();
        std::io::stdin()
            .read_line(&mut line)
            .map(|_| matches!(&*line.trim().to_lowercase(), "y" | "yes"))
    };
    blocking(move || Ok(asking().unwrap_or(false))).await.unwrap_or(false)
}

/// Whatever was typed before a question appeared is no answer to it.
fn discard_typed() -> std::io::Result<()> {
    #[cfg(unix)]
    rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    Ok(())
}
