use crate::fixtures::*;

#[tokio::test]
async fn of_two_adds_under_one_name_the_first_wins_whole() {
    let gcs = Gcs::new();
    for name in ["a", "b"] {
        std::fs::create_dir(gcs.path(name)).unwrap();
    }
    let (a, b) = tokio::join!(gcs.run("add files docs a"), gcs.run("add files docs b"));
    assert_eq!(a.code + b.code, 1);
    assert_eq!(gcs.run("list").await.expect(0, "proposed").stderr, "");
}

#[tokio::test]
async fn the_home_is_private_and_is_never_lent_or_overwritten() {
    let (gcs, _server) = Gcs::with_shop().await;
    #[cfg(unix)]
    for name in ["home", "home/node.key", "home/store.db"] {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&gcs.path(name).metadata().unwrap()) & 0o077,
            0
        );
    }
    gcs.run("add files all .").await.expect(1, "holds keys and approvals");
    gcs.run("audit export --output home/node.key").await.expect(2, "inside the home");
    std::fs::remove_file(gcs.path("home/node.key")).unwrap();
    gcs.run("list").await.expect(1, "restore it from a backup");
}

#[tokio::test]
async fn a_home_that_is_not_there_has_no_intact_log() {
    let gcs = Gcs::new();
    gcs.run("audit verify").await.expect(1, "there is no home");
    assert!(!gcs.path("home").exists());
}
