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

/// After a signal, the calls that run are finished and answered. A second signal does not wait for that.
pub(super) async fn drained(admin: gcs_capability::Admin) {
    asked_to_stop().await;
    tokio::select! {
        () = admin.drain() => tokio::time::sleep(std::time::Duration::from_millis(200)).await,
        () = asked_to_stop() => {}
    }
}
