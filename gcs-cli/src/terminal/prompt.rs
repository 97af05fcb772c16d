//! Asking the person at the terminal about one call.

use std::io::Write;

use gcs_capability::admin::AnswerChoice;
use gcs_capability::connector::blocking;
use gcs_capability::{Answer, ApprovalRequest, Approver, Lasting, Result, async_trait};

use super::question;

pub(crate) struct Prompt {
    pub(crate) person: String,
}

#[async_trait]
impl Approver for Prompt {
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>> {
        let text = format!("{}\n\n{}", question::about(request).await, question::choices(request));
        let choices = request.choices(&self.person);
        let denial = Answer::deny(&self.person);

        blocking(move || Ok(converse(&text, &choices, denial).ok().flatten())).await
    }
}

/// `None` for "later", which is also what the end of input means.
fn converse(
    text: &str,
    choices: &[AnswerChoice],
    denial: Answer,
) -> std::io::Result<Option<Answer>> {
    let mut stderr = anstream::stderr();
    writeln!(stderr, "{text}\n")?;
    discard_typed()?;

    let first_that_lasts = |lasts| choices.iter().find(|choice| choice.answer.lasts == lasts);
    let session =
        if first_that_lasts(Lasting::Session).is_some() { " for this [s]ession;" } else { "" };
    let always =
        if first_that_lasts(Lasting::Always).is_some() { " [a]lways; a number;" } else { "" };
    loop {
        write!(stderr, "Allow it? [y]es, once;{session}{always} [n]o; [l]ater: ")?;
        stderr.flush()?;
        let mut line = String::new();
        if std::io::stdin().read_line(&mut line)? == 0 {
            return writeln!(stderr).map(|()| None);
        }

        let chosen = match line.trim().to_lowercase().as_str() {
            "y" | "yes" => choices.first(),
            "s" | "session" => first_that_lasts(Lasting::Session),
            "a" | "always" => first_that_lasts(Lasting::Always),
            "n" | "no" => return Ok(Some(denial)),
            "l" | "later" => return Ok(None),
            other => {
                other.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?))
            }
        };
        if let Some(choice) = chosen {
            return Ok(Some(choice.answer.clone()));
        }
        writeln!(stderr, "That is none of the choices.")?;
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
