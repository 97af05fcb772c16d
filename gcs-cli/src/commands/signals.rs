//! The signals that stop a command which keeps running.

/// Ends at Ctrl-C or `SIGTERM`, and never if neither can be listened for.
pub(super) async fn asked_to_stop() {
    #[cfg(unix)]
    if let Ok(mut terminated) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        tokio::select! {
            _ = terminated.recv() => return,
            Ok(()) = tokio::signal::ctrl_c() => return,
        }
    }

    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
