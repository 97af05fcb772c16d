-- A sequence gives each write its version, so a version never repeats.
CREATE SEQUENCE gcs_versions;
CREATE TABLE gcs_records (key text COLLATE "C" PRIMARY KEY, version bigint NOT NULL, value bytea NOT NULL);
CREATE TABLE gcs_log (chain text COLLATE "C", sequence bigint, value bytea NOT NULL, PRIMARY KEY (chain, sequence));
CREATE TABLE gcs_state (format integer NOT NULL, revision bigint NOT NULL);
INSERT INTO gcs_state VALUES (0, 0);

-- One batch, in one round trip. An expected version of NULL is any, and -1 is none.
CREATE FUNCTION gcs_commit(
    expected bigint, advance boolean,
    keys text[], versions bigint[], contents bytea[],
    chains text[], sequences bigint[], entries bytea[],
    trimmed text[], throughs bigint[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    stripe integer;
BEGIN
    -- All batches lock in one order, the revision first, so none waits for another that waits for it.
    IF advance THEN
        PERFORM pg_advisory_xact_lock(1195594563, -1);
    ELSIF expected IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock_shared(1195594563, -1);
    END IF;
    FOR stripe IN SELECT DISTINCT hashtext(name) & 1023 FROM unnest(keys || chains) name ORDER BY 1 LOOP
        PERFORM pg_advisory_xact_lock(1195594563, stripe);
    END LOOP;
    IF expected <> (SELECT revision FROM gcs_state)
        OR EXISTS (SELECT FROM unnest(keys, versions) w (key, version)
            WHERE w.version <> coalesce((SELECT r.version FROM gcs_records r WHERE r.key = w.key), -1))
        OR EXISTS (SELECT FROM unnest(chains, sequences) a (chain, sequence)
            WHERE a.sequence <= (SELECT max(l.sequence) FROM gcs_log l WHERE l.chain = a.chain))
    THEN
        RETURN false;
    END IF;
    IF cardinality(keys) > 0 THEN
        DELETE FROM gcs_records WHERE key = ANY (keys);
        INSERT INTO gcs_records
            SELECT key, nextval('gcs_versions'), value FROM unnest(keys, contents) w (key, value) WHERE value IS NOT NULL;
    END IF;
    INSERT INTO gcs_log SELECT * FROM unnest(chains, sequences, entries);
    IF cardinality(trimmed) > 0 THEN
        DELETE FROM gcs_log l USING unnest(trimmed, throughs) t (chain, through) WHERE l.chain = t.chain AND l.sequence <= t.through;
    END IF;
    IF advance THEN
        UPDATE gcs_state SET revision = revision + 1;
    END IF;
    -- Nodes outlive a crash of the server, and would go on from an entry that it had lost.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    RETURN true;
END $$;
