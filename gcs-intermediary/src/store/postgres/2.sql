-- Format 2 has a signed index among its records. A node of format 1 that still runs would not keep
-- that up, so it must no longer be able to write.
ALTER FUNCTION gcs_commit RENAME TO gcs_commit_batch;
